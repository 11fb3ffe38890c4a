"""A signer's decision, as their form sends it."""

from pydantic import ValidationError
from starlette.responses import Response

from stepsign.core.case.state import step_of
from stepsign.core.commands.base import MAX_COMMENT
from stepsign.core.commands.sign import PASSKEY, Sign, SignWithPasskey
from stepsign.core.errors import BadRequest, Problem
from stepsign.engine.messages import Outcome
from stepsign.i18n.text import Text
from stepsign.web.account.passkeys import sent_assertion
from stepsign.web.context import PageContext
from stepsign.web.inbox.consequences import Consequences, consequences_of
from stepsign.web.inbox.step_page import step_page
from stepsign.web.inbox.subject import summary_of
from stepsign.web.items import Titles
from stepsign.web.routing import OUT_OF_DATE


async def decide(page: PageContext, seen: Outcome, step: str) -> Response:
    """A button named `ask` wants a second question before anything is ended or undone."""
    comment, asked = page.typed("comment"), page.typed("ask")
    decision = asked or page.typed("decision")
    if asked == "nothing":
        return await step_page(page, seen, step)
    if len(comment) > MAX_COMMENT:
        return await step_page(
            page, seen, step, [Problem("comment", "invalid", Text("This is too long."))]
        )
    if not comment and decision != "approve" and asked != "reject":
        return await step_page(page, seen, step, [Problem("comment", "missing", Text("Say why."))])
    to = page.typed("to") or step
    try:
        verdict = Sign.model_validate(
            {
                "step": step_of(step),
                "digest": page.typed("digest"),
                "decision": decision,
                "comment": comment or None,
                "to": (step_of(to) if to == step else to) if decision == "send_back" else None,
                "acknowledge": page.form.getlist("acknowledge"),
            }
        )
    except ValidationError:
        raise BadRequest(OUT_OF_DATE) from None
    if asked in ("reject", "send_back"):
        effects = await consequences_of(page, seen, step, verdict)
        if effects.problems and asked == "reject":
            return await step_page(page, seen, step, effects.problems)
        if not effects.problems and (asked == "reject" or effects.undone):
            return await _confirm(page, seen, step, to, verdict, effects)
    if decision == "approve" and page.form.get("credential"):
        verdict = SignWithPasskey(**dict(verdict), assertion=sent_assertion(page))
    outcome = await page.engine.commands.sign(page.caller, seen.case.id, verdict)
    if outcome.problems:
        refused = await step_page(page, outcome, step, outcome.problems)
        if outcome.problems[0].field == PASSKEY:
            refused.status_code = 403
        return refused
    return page.redirect("/inbox", done=decision, case=outcome.case.id)


async def _confirm(
    page: PageContext, seen: Outcome, key: str, to: str, verdict: Sign, effects: Consequences
) -> Response:
    case, process = seen.case, page.process(seen.case.process)
    spec, open_step = process.step(key), case.position.open.get(key)
    if not (open_step and open_step.proposal and open_step.proposal.digest == verdict.digest):
        return await step_page(page, seen, key)  # the digest is another item's
    return page.render(
        "inbox/confirm.html",
        case=case,
        key=key,
        spec=spec,
        to=to,
        titles=Titles(process, case),
        summary=summary_of(process, case, spec, open_step.proposal.submission),
        verdict=verdict,
        effects=effects,
    )
