"""The documents that a case offers."""

from urllib.parse import quote

from stepsign.core.case.state import CaseState
from stepsign.core.case.view import Case
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.documents import Document
from stepsign.core.hashing import Json


def offered(process: ConfiguredProcess, case: CaseState, step: str) -> list[Document]:
    """Those of the step's standing result. A case that was given up has no valid papers."""
    if case.position.ending not in (None, "completed"):
        return []
    spec = process.steps.get(step)
    if spec is None or spec.documents is None or step not in case.results:
        return []
    # A document may be made from all the rounds.
    if any(e.step == step and e.submission and e.submission.hidden for e in case.standing):
        return []
    return list(spec.documents(Case(process, case, case.updated_at)))


def links(process: ConfiguredProcess, case: CaseState, step: str, base_url: str) -> list[Json]:
    return [
        {
            "step": step,
            "name": document.name,
            "media_type": document.media_type,
            "url": f"{base_url}/api/cases/{case.id}/documents/{step}/{quote(document.name, '')}",
        }
        for document in offered(process, case, step)
    ]
