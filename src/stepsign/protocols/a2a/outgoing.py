"""From the engine's outcome to A2A tasks and events."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from a2a.types import a2a_pb2 as pb

from stepsign.core.canonical import Json, fingerprint
from stepsign.core.errors import Problem, Refused
from stepsign.core.state import Entry, State
from stepsign.engine import documents
from stepsign.engine.messages import Outcome
from stepsign.engine.narration import narrate
from stepsign.engine.replies import open_parts

STATES: dict[State, pb.TaskState] = {
    "input-required": pb.TASK_STATE_INPUT_REQUIRED,
    "working": pb.TASK_STATE_WORKING,
    "auth-required": pb.TASK_STATE_AUTH_REQUIRED,
    "completed": pb.TASK_STATE_COMPLETED,
    "rejected": pb.TASK_STATE_REJECTED,
    "canceled": pb.TASK_STATE_CANCELED,
    "failed": pb.TASK_STATE_FAILED,
}

Update = pb.TaskArtifactUpdateEvent | pb.TaskStatusUpdateEvent


def task(outcome: Outcome, base_url: str) -> pb.Task:
    case = outcome.case
    built = pb.Task(id=case.id, context_id=case.context_id)
    _fill_status(built.status, outcome, base_url)
    for entry in case.entries:
        if entry.submission:
            _fill_artifact(built.artifacts.add(), outcome, entry, base_url)
    return built


def updates(outcome: Outcome, base_url: str, after: int) -> Iterator[Update]:
    """The artifacts since a ledger entry, then the status."""
    case = outcome.case
    for entry in case.entries:
        if entry.submission and entry.seq > after:
            added = pb.TaskArtifactUpdateEvent(
                task_id=case.id, context_id=case.context_id, last_chunk=True
            )
            _fill_artifact(added.artifact, outcome, entry, base_url)
            yield added
    moved = pb.TaskStatusUpdateEvent(task_id=case.id, context_id=case.context_id)
    _fill_status(moved.status, outcome, base_url)
    yield moved


def checking(outcome: Outcome) -> pb.TaskStatusUpdateEvent | None:
    """A line of progress, for the chat clients that open a case in plain language."""
    case, first = outcome.case, outcome.setup.first
    if not first.free_text or any(entry.seq <= outcome.since for entry in case.entries):
        return None
    update = pb.TaskStatusUpdateEvent(task_id=case.id, context_id=case.context_id)
    update.status.state = pb.TASK_STATE_WORKING
    message = update.status.message
    message.message_id = fingerprint([case.id, case.seq, "checking"])[:32]
    message.role, message.task_id, message.context_id = pb.ROLE_AGENT, case.id, case.context_id
    message.parts.add(text=f"Checking: {outcome.setup.words.step(first.name).title}")
    return update


def refusal_without_task(refused: Refused, context_id: str) -> pb.Message:
    message = pb.Message(message_id=str(uuid.uuid4()), role=pb.ROLE_AGENT, context_id=context_id)
    message.parts.add(text=f"Refused. {refused}")
    _add_data(message.parts.add(), _errors(refused.problems))
    return message


def _fill_status(status: pb.TaskStatus, outcome: Outcome, base_url: str) -> None:
    case = outcome.case
    parts = open_parts(outcome, base_url)
    text = narrate(outcome, parts)
    status.state = STATES[case.position.state]
    status.timestamp.FromDatetime(case.updated_at)
    message = status.message
    # The same for a repeat's reply as for the first.
    message.message_id = fingerprint([case.id, case.seq, text])[:32]
    message.role, message.task_id, message.context_id = pb.ROLE_AGENT, case.id, case.context_id
    message.parts.add(text=text)
    for part in parts or ([_errors(outcome.problems)] if outcome.problems else []):
        _add_data(message.parts.add(), part)


def _fill_artifact(artifact: pb.Artifact, outcome: Outcome, entry: Entry, base_url: str) -> None:
    assert entry.submission
    artifact.artifact_id = f"{entry.step}-{entry.round}"
    artifact.name = entry.step
    _add_data(artifact.parts.add(), entry.submission.result)
    if entry.superseded_by:
        artifact.metadata["superseded"] = True
    elif _offers_documents(outcome, entry):
        for link in documents.links(outcome.setup, outcome.case, entry.step, base_url):
            artifact.parts.add(
                url=link["url"], filename=link["name"], media_type=link["media_type"]
            )


def _offers_documents(outcome: Outcome, entry: Entry) -> bool:
    """Of a step that repeats, only the latest round does."""
    spec = outcome.setup.steps.get(entry.step)
    if spec is None or spec.documents is None:
        return False
    return not any(e.step == entry.step and e.seq > entry.seq for e in outcome.case.standing)


def _errors(problems: Sequence[Problem]) -> Json:
    return {"type": "refusal", "errors": [asdict(problem) for problem in problems]}


def _add_data(part: pb.Part, data: Json) -> None:
    part.data.struct_value.SetInParent()
    part.data.struct_value.update(data)
