"""What came of the reader's last act in a case. The address names the case, and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass

from stepsign.core.case.state import CaseState, OpenStep, step_of
from stepsign.engine.messages import Outcome
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext
from stepsign.web.inbox.history import Act, acts_of
from stepsign.web.inbox.step_page import may_answer, next_pass
from stepsign.web.items import Titles

MAX_SHOWN = 5  # buttons, and lines of each kind


@dataclass(frozen=True)
class Receipt:
    case: CaseState
    act: Act
    heading: str
    step: str  # its title
    tone: str
    lines: list[str]
    following: dict[str, str]  # the titles of the steps that the reader can answer next


async def receipt_of(page: PageContext) -> Receipt | None:
    if not (case_id := page.request.query_params.get("case")):
        return None
    seen = await page.engine.queries.get(page.caller, case_id)
    case, acts = seen.case, await acts_of(page, seen)
    act = next((each for each in reversed(acts) if each.by == page.caller.actor.name), None)
    if act is None:
        return None
    titles = Titles(page.process(case.process), case)
    ending = next((each for each in acts if each.ends_case and each is not act), None)
    faults = list(_faults(page, case, titles, ending))[:MAX_SHOWN]
    pending = list(dict.fromkeys(_pending(page, case, act)))[:MAX_SHOWN]
    if act.void and not faults:
        pending = [page.gettext("This no longer counts: the case has changed since.")]
    heading, tone = act.label, "red" if faults else "amber"
    if act.kind in ("answered", "signed") and not (faults or act.void):
        tone = "violet" if pending else "green"
        if act.kind == "signed" and not pending:
            heading = Text("Approved")
    steps = [*_following(page, seen), *next_pass(page, seen)]
    following = {step: titles.of(step) for step in steps[:MAX_SHOWN]}
    lines = faults + pending
    if not (lines or following):
        lines = list(_others(page, case, titles))[:MAX_SHOWN]
    if unsent := list(_unsent(page, case, act))[:MAX_SHOWN]:
        tone = "red" if faults else "amber"
    # A send-back names the step to which it goes, which is not the one that was decided.
    step = titles.of(act.step, act.round) if act.step and act.kind != "sent_back" else ""
    return Receipt(case, act, heading, step, tone, unsent + lines, following)


def _faults(
    page: PageContext, case: CaseState, titles: Titles, ending: Act | None
) -> Iterator[str]:
    process, sources = page.process(case.process), case.texts
    if ending:
        yield page.gettext("The case has ended.")
        yield ": ".join(filter(None, (page.gettext(ending.label), ending.why)))
    for key, step in case.position.open.items():
        causes = [problem.message for problem in step.failure]
        if step.run and step.run.status == "failed":
            causes.append(step.run.note)
        for cause in causes:
            why = process.recorded(cause, sources)
            yield page.gettext("{step} failed. {why}", step=titles.of(key), why=why)
        if step.run and step.run.status == "in_doubt":
            yield page.gettext("{step} may or may not have taken effect.", step=titles.of(key))
    for undo in case.position.undoing:
        if undo.error:
            why, title = process.recorded(undo.error, sources), titles.of(undo.step, undo.round)
            yield page.gettext("{step} could not be undone. {why}", step=title, why=why)


def _pending(page: PageContext, case: CaseState, act: Act) -> Iterator[str]:
    """What must still happen before the act has had its effect."""
    process = page.process(case.process)
    for key, step in case.position.open.items():
        if step.proposal and _is_at(act, key, step):
            names = process.awaited(case, key)
            yield page.gettext("This waits for a signature by: {roles}.", roles=names)
        elif step.run and step.run.status == "asking":
            question = process.recorded(step.run.note, case.texts)
            yield f"{page.gettext('Question')}: {question}"
        elif step.awaits == "child" and _is_at(act, key, step):
            yield page.gettext("Waits for its child case.")
        elif step.working and not step.idle:
            yield page.gettext("The server is working on this.")
    if any(not undo.error for undo in case.position.undoing):
        yield page.gettext("What was booked is being undone.")


def _unsent(page: PageContext, case: CaseState, act: Act) -> Iterator[str]:
    """The step is done all the same, so these take nothing from the heading."""
    for sent in {sent.key: sent for sent in case.position.letters}.values():
        if sent.step == act.step and sent.status == "failed" and not sent.withdrawn:
            why = page.process(case.process).recorded(sent.error, case.texts)
            yield page.gettext(
                "The letter to {party} was not sent. {why}", party=sent.party, why=why
            )


def _others(page: PageContext, case: CaseState, titles: Titles) -> Iterator[str]:
    """Whose turn it is."""
    for key in case.position.open:
        if names := page.process(case.process).awaited(case, key):
            yield page.gettext("{title} waits for: {names}.", title=titles.of(key), names=names)


def _is_at(act: Act, key: str, step: OpenStep) -> bool:
    return step_of(key) == act.step and act.round in (None, step.round)


def _following(page: PageContext, seen: Outcome) -> list[str]:
    return [
        key
        for key, step in seen.case.position.open.items()
        if not (step.proposal or step.working)
        and step.assignee in (None, page.caller.actor.name)
        and may_answer(page, seen, key)
    ]
