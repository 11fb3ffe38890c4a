"""What the page of a proposal shows to those who sign it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from stepsign.core import permissions
from stepsign.core.case.passkey_need import afterwards, needs_passkey
from stepsign.core.case.signatures import missing_roles
from stepsign.core.case.state import Proposal, SignerWarning, StepRecord, Submission, step_of
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.core.passkeys.keys import approval
from stepsign.engine.messages import Outcome
from stepsign.engine.views.pictures import has_picture
from stepsign.web.account import passkeys
from stepsign.web.context import PageContext
from stepsign.web.differences import differences
from stepsign.web.inbox.background import background_of
from stepsign.web.inbox.consequences import Obstacles, obstacles_to
from stepsign.web.inbox.earlier_proposals import revision_of
from stepsign.web.inbox.records import beyond, current_version
from stepsign.web.inbox.subject import stored_money, summary_of

MAX_PICTURES = 8


def last_seen(page: PageContext) -> str:
    """The digest of the proposal on the page from which a form was sent."""
    return str(page.form.get("digest") or page.form.get("_seen") or "").strip()


async def sign_context(
    page: PageContext, outcome: Outcome, key: str, part: Json, consulted: Sequence[StepRecord]
) -> dict[str, Any]:
    case, process = outcome.case, page.process(outcome.case.process)
    spec, proposal = process.step(key), case.position.open[key].proposal
    assert proposal
    proposed = proposal.submission
    current = await current_version(page, process.name, proposed.result)
    earlier = current and await page.engine.queries.get(page.caller, current.case_id)
    cannot_sign = permissions.why_cannot_sign(page.caller, case, proposal)
    own = () if cannot_sign else permissions.roles_held(page.caller, case, proposal)
    others = missing_roles(proposal, own)
    files = _files(proposed, consulted)
    return {
        "proposal": proposal,
        "summary": summary_of(process, case, spec, proposed),
        "background": None
        if proposed.hidden
        else await background_of(page, case, key, proposed.result),
        "warnings": _ranked(proposed),
        "obstacles": Obstacles()
        if cannot_sign
        else await obstacles_to(page, outcome, key, proposal),
        "revision": None
        if proposed.hidden
        else await revision_of(page, outcome, key, proposed, last_seen(page)),
        "files": files,
        "pictured": [file for file in files if has_picture(file)][:MAX_PICTURES],
        "signs_as": process.needed(case, _filled(proposal, others)),
        "needed": process.needed(case, others),
        "current": current,
        "earlier": earlier and earlier.case,
        "differences": differences(
            process, spec.name, current.values if current else None, proposed.result
        ),
        "entered": beyond(part["answer"], part["proposal"]),
        "cannot_sign": cannot_sign,
        "passkey": None if cannot_sign else await _passkey(page, outcome, key, proposal),
    }


async def _passkey(page: PageContext, seen: Outcome, key: str, held: Proposal) -> Json | None:
    """None if the approval needs none."""
    known, case = await page.engine.passkeys.enrolments(), seen.case.whole or seen.case
    if not needs_passkey(seen.process, case, key, known.rule):
        return None
    then = afterwards(seen.process.step(key))
    statement = approval(case.id, step_of(key), held.digest, page.caller.actor.name, then)
    return {"ceremony": passkeys.signing(page, known, statement), "origin": passkeys.origin(page)}


def _filled(proposal: Proposal, left: list[str]) -> list[str]:
    """The role that is missing now, and would not be once only `left` are."""
    missing = missing_roles(proposal)
    return [role for role in dict.fromkeys(missing) if missing.count(role) > left.count(role)]


def _ranked(proposed: Submission) -> list[SignerWarning]:
    """Those to acknowledge come first. Then the larger the amount that one names, the higher."""

    def weight(warning: SignerWarning) -> tuple[bool, Decimal]:
        named = proposed.texts.get(warning.text, {}).get("arguments", {}).values()
        sums = (v["value"] for v in named if isinstance(v, dict) and v.get("kind") == "money")
        largest = max((abs(stored_money(each).amount) for each in sums), default=Decimal(0))
        return bool(warning.acknowledge), largest

    return sorted(proposed.warnings, key=weight, reverse=True)


def _files(proposed: Submission, consulted: Sequence[StepRecord]) -> list[File]:
    """The proposal's own, and those of the steps beside it that have a picture."""
    beside = (file for entry in consulted if entry.submission for file in entry.submission.files)
    found = (*proposed.files, *filter(has_picture, beside))
    return list({file.sha256: file for file in found}.values())
