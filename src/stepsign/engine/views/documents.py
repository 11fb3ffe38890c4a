"""The documents that a case offers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote

from stepsign.core.case.state import CaseState, StepRecord
from stepsign.core.case.view import Case
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.documents import Document
from stepsign.core.hashing import Json


@dataclass(frozen=True)
class Offer:
    document: Document
    issued_by: StepRecord | None = None  # of one that is kept: the first round that gave its name
    current: bool = True


def offered(process: ConfiguredProcess, case: CaseState, step: str) -> list[Offer]:
    """Those of the step's standing result, and each that it has issued and keeps."""
    spec = process.steps.get(step)
    if spec is None or spec.documents is None:
        return []
    done = [entry for entry in case.entries if entry.step == step and entry.submission]
    # A case that was given up has no valid papers.
    stands = not case.position.given_up and step in case.results
    if not spec.keep_documents:
        # A document may be made from all the rounds.
        if not stands or any(_is_hidden(entry) and not entry.superseded_by for entry in done):
            return []
        return [Offer(each) for each in spec.documents(Case(process, case, case.updated_at))]
    latest = next((entry for entry in reversed(done) if not entry.superseded_by), None)
    offers: dict[str, Offer] = {}
    for entry in done:
        if _is_hidden(entry):
            break
        for each in spec.documents(Case(process, _as_of(case, entry), entry.finished_at)):
            first = offers.setdefault(each.name, Offer(each, entry, current=False))
            if stands and entry is latest:
                offers[each.name] = replace(first, current=True)
    return list(offers.values())


def links(process: ConfiguredProcess, case: CaseState, step: str, base_url: str) -> list[Json]:
    offers = (offer for offer in offered(process, case, step) if offer.current)
    return [_link(case, step, offer.document, base_url) for offer in offers]


def earlier_links(process: ConfiguredProcess, case: CaseState, base_url: str) -> Iterator[Json]:
    """To those that were issued, and that an amendment or the case's end has overtaken."""
    for step in (name for name, spec in process.steps.items() if spec.keep_documents):
        for offer in offered(process, case, step):
            if offer.issued_by and not offer.current:
                issued_at = offer.issued_by.finished_at.isoformat()
                yield _link(case, step, offer.document, base_url) | {"issued_at": issued_at}


def _link(case: CaseState, step: str, document: Document, base_url: str) -> Json:
    return {
        "step": step,
        "name": document.name,
        "media_type": document.media_type,
        "url": f"{base_url}/api/cases/{case.id}/documents/{step}/{quote(document.name, '')}",
    }


def _is_hidden(entry: StepRecord) -> bool:
    return bool(entry.submission and entry.submission.hidden)


def _as_of(case: CaseState, done: StepRecord) -> CaseState:
    """The results as they stood when this step finished."""
    then = (case.whole or case).before(done.seq + 1)
    return replace(then, position=replace(then.position, open={}))
