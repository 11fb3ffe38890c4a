"""Microsoft Agent Framework shows its user nothing of a task that waits for a signature.

Of an ended task with artifacts it shows only those. So it gets the status in a form that it shows.
"""

from a2a.server.events import Event
from a2a.types import a2a_pb2 as pb

from stepsign.core.hashing import Json
from stepsign.protocols.a2a.responses import words_of

USER_AGENT = "agent-framework"

_SHOWN = ("TASK_STATE_INPUT_REQUIRED", "TASK_STATE_COMPLETED")


def as_reply(task: Json) -> Json:
    return {"task": task} if task["status"]["state"] in _SHOWN else {"message": words_of(task)}


def as_polled(task: Json) -> Json:
    """Without artifacts, it shows the last message of the history."""
    return task if task["status"]["state"] in _SHOWN else task | {"artifacts": []}


def as_event(update: Event) -> Event:
    if not isinstance(update, pb.TaskStatusUpdateEvent):
        return update
    if update.status.state != pb.TASK_STATE_AUTH_REQUIRED:
        return update
    task = pb.Task(id=update.task_id, context_id=update.context_id, status=update.status)
    del task.status.message.parts[1:]
    return task
