"""What the pages say of things that cannot be undone, and of a preview's notes."""

import pytest

from stepsign.engine.messages import Message
from tests.engine.test_what_was_signed import GO, booking, mailing
from tests.web.site import running
from tests.web.test_authority import log_in

pytestmark = pytest.mark.anyio


async def answered(site, *answers):
    """Gives the opener's browser, and the case."""
    token, case = site.add("buyer", "person"), None
    for n, answer in enumerate(answers):
        message = Message(next(iter(site.engine.processes)), str(n), case and case.id, answer)
        caller = await site.engine.auth.identify(token)
        case = (await site.engine.commands.send(caller, message, wait=0)).case
        await site.engine.worker.drain()
    return (await log_in(site, token))[0], case


@pytest.mark.parametrize("final", [False, True])
async def test_the_page_says_what_a_rejection_will_do_and_what_it_did(db, final):
    with running(mailing(final), db=db) as site:
        buyer, case = await answered(site, {"text": "Hello"}, GO, {"text": "Done"})
        boss, csrf = await log_in(site, site.add("boss", "person", "manager"))
        address, digest = f"/inbox/{case.id}/close", case.position.open["close"].proposal.digest
        hint = "ends only this proposal" if final else "Rejecting ends the case"
        form = {"_action": "sign", "csrf": csrf, "digest": digest, "comment": "No."}
        asked = (await boss.post(address, data=form | {"ask": "reject"})).text
        assert hint in asked
        assert ("Letter" in asked.partition("This still stands")[2]) is not final
        done = await boss.post(address, data=form | {"decision": "reject"}, follow_redirects=True)
        step, board = [(await buyer.get(at)).text for at in (address, f"/ui/cases/{case.id}")]
        if final:
            assert "Rejected by boss:" in step and "cancel_reason" not in step
            assert board.count("Proposal rejected") == 2
        else:
            for page in done.text, step, board:
                assert "Letter" in page.partition("This still stands")[2].partition("</div>")[0]


@pytest.mark.parametrize("where", ["preview", "undo"])
async def test_a_warning_and_a_file_are_shown(db, where):
    def act(case):
        case.warn("No breakfast.")
        case.keep("slip.txt", "text/plain", b"slip")

    with running(booking(act, where), db=db) as site:
        more = [GO, {"send_back": "wish", "comment": "No."}] if where == "undo" else []
        buyer, case = await answered(site, {"text": "Oslo"}, *more)
        for address in [f"/ui/cases/{case.id}", *([] if more else [f"/inbox/{case.id}/room"])]:
            page = (await buyer.get(address)).text
            assert "No breakfast." in page and ">slip.txt</a>" in page
