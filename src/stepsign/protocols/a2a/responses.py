"""From the engine's outcome to A2A tasks and events."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC

from a2a.types import a2a_pb2 as pb

from stepsign.core.case.state import CaseState, State, StepRecord
from stepsign.core.errors import Problem, Refused
from stepsign.core.hashing import Json, fingerprint
from stepsign.engine.messages import Outcome
from stepsign.engine.views import brief, documents
from stepsign.engine.views.brief_text import narrate_briefly
from stepsign.engine.views.data_parts import approvals, open_parts
from stepsign.engine.views.text import narrate
from stepsign.protocols.a2a.compat import as_proto

STATES: dict[State, pb.TaskState] = {
    "input-required": pb.TASK_STATE_INPUT_REQUIRED,
    "working": pb.TASK_STATE_WORKING,
    "auth-required": pb.TASK_STATE_AUTH_REQUIRED,
    "completed": pb.TASK_STATE_COMPLETED,
    "rejected": pb.TASK_STATE_REJECTED,
    "canceled": pb.TASK_STATE_CANCELED,
    "failed": pb.TASK_STATE_FAILED,
}

_STATE_NAMES = {state: pb.TaskState.Name(number) for state, number in STATES.items()}

Update = pb.TaskArtifactUpdateEvent | pb.TaskStatusUpdateEvent


def task_json(outcome: Outcome, base_url: str, *, with_artifacts: bool = True) -> Json:
    case = outcome.case
    built = {"id": case.id, "contextId": case.context_id, "status": _status(outcome, base_url)}
    entries = _entries(outcome) if with_artifacts else ()
    artifacts = [_artifact(outcome, entry, base_url) for entry in entries if _is_shown(entry)]
    return {**built, "artifacts": artifacts} if artifacts else built


def task(outcome: Outcome, base_url: str, *, with_artifacts: bool = True) -> pb.Task:
    return as_proto(task_json(outcome, base_url, with_artifacts=with_artifacts), pb.Task())


def with_history(task: Json, asked: pb.SendMessageConfiguration | pb.GetTaskRequest) -> Json:
    """Some clients read how a task stands from its last message. A form is long, so ask for it."""
    going = task["status"]["state"] in (_STATE_NAMES["input-required"], _STATE_NAMES["working"])
    wanted = asked.history_length if asked.HasField("history_length") else not going
    return task | {"history": [words_of(task)]} if wanted else task


def as_got(outcome: Outcome, base_url: str) -> pb.Task:
    """As a caller gets it who sets no option."""
    return as_proto(with_history(task_json(outcome, base_url), pb.GetTaskRequest()), pb.Task())


def words_of(task: Json) -> Json:
    """The status message without its data."""
    message: Json = task["status"]["message"]
    return message | {"parts": message["parts"][:1]}


def updates(outcome: Outcome, base_url: str, after: int) -> Iterator[Update]:
    """The artifacts since a ledger entry, then the status."""
    case = outcome.case
    for entry in _entries(outcome):
        if _is_shown(entry) and entry.seq > after:
            added = {"artifact": _artifact(outcome, entry, base_url), "lastChunk": True}
            yield as_proto(_of(case) | added, pb.TaskArtifactUpdateEvent())
    yield as_proto(_of(case) | {"status": _status(outcome, base_url)}, pb.TaskStatusUpdateEvent())


def checking(outcome: Outcome) -> pb.TaskStatusUpdateEvent | None:
    """A line of progress, for the chat clients that open a case in plain language."""
    case, first = outcome.case, outcome.process.first
    if not first.free_text or any(entry.seq <= outcome.since for entry in case.entries):
        return None
    text = f"Checking: {outcome.process.texts.step(first.name).title}"
    status = {"state": _STATE_NAMES["working"], "message": _message(case, text, [])}
    return as_proto(_of(case) | {"status": status}, pb.TaskStatusUpdateEvent())


def refusal_without_task(refused: Refused, context_id: str) -> Json:
    parts = [{"text": f"Refused. {refused}"}, {"data": _errors(refused.problems)}]
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_AGENT", "parts": parts}
    return {**message, "contextId": context_id} if context_id else message


def _entries(outcome: Outcome) -> Sequence[StepRecord]:
    return brief.finished(outcome) if outcome.brief else outcome.case.entries


def _of(case: CaseState) -> Json:
    return {"taskId": case.id, "contextId": case.context_id}


def _status(outcome: Outcome, base_url: str) -> Json:
    case = outcome.case
    parts = (brief.brief_parts if outcome.brief else open_parts)(outcome, base_url)
    text = (narrate_briefly if outcome.brief else narrate)(outcome, parts)
    data = parts or ([_errors(outcome.problems)] if outcome.problems else [])
    return {
        "state": _STATE_NAMES[case.position.state],
        "message": _message(case, text, data),
        "timestamp": _timestamp(case),
    }


def _timestamp(case: CaseState) -> str:
    """As protobuf writes it, so that a task reads the same on every route."""
    moment = case.updated_at.astimezone(UTC).isoformat(timespec="microseconds")[:26]
    return f"{moment.removesuffix('000').removesuffix('.000')}Z"


def _message(case: CaseState, text: str, data: list[Json]) -> Json:
    return _of(case) | {
        "messageId": fingerprint([case.id, case.seq, text])[:32],  # the same for a repeat's reply
        "role": "ROLE_AGENT",
        "parts": [{"text": text}, *({"data": part} for part in data)],
    }


def _is_shown(entry: StepRecord) -> bool:
    return entry.submission is not None and not entry.submission.hidden


def _artifact(outcome: Outcome, entry: StepRecord, base_url: str) -> Json:
    assert entry.submission
    parts: list[Json] = [{"data": entry.submission.result}]
    artifact: Json = {
        "artifactId": f"{entry.step}-{entry.round}",
        "name": entry.step,
        "parts": parts,
    }
    if entry.superseded_by:
        artifact["metadata"] = {"superseded": True}
        return artifact
    if warnings := entry.submission.warnings:
        artifact["metadata"] = {"warnings": [asdict(warning) for warning in warnings]}
    if said := approvals(entry.signatures):
        artifact.setdefault("metadata", {})["approvals"] = said
    if _offers_documents(outcome, entry):
        parts += [
            {"url": link["url"], "filename": link["name"], "mediaType": link["media_type"]}
            for link in documents.links(outcome.process, outcome.case, entry.step, base_url)
        ]
    return artifact


def _offers_documents(outcome: Outcome, entry: StepRecord) -> bool:
    """Of a step that repeats, only the latest round does."""
    spec = outcome.process.steps.get(entry.step)
    if spec is None or spec.documents is None:
        return False
    return not any(e.step == entry.step and e.seq > entry.seq for e in outcome.case.standing)


def _errors(problems: Sequence[Problem]) -> Json:
    return {"type": "refusal", "errors": [asdict(problem) for problem in problems]}
