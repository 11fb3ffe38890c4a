"""What the agent has said: the task's latest status, with progress and results shown once each."""

from typing import Any

from a2a.types import a2a_pb2 as pb

from stepsign.cli.terminal.console import Terminal
from stepsign.cli.terminal.fields import fields_of
from stepsign.core.hashing import Json
from stepsign.protocols.a2a.compat import as_json

BUSY = (pb.TASK_STATE_SUBMITTED, pb.TASK_STATE_WORKING)


class Replies:
    def __init__(self, terminal: Terminal) -> None:
        self.task_id = self.context_id = ""
        self.status = pb.TaskStatus()
        self._terminal = terminal
        self._artifacts: dict[tuple[str, str], pb.Artifact] = {}
        self._shown: dict[tuple[str, str], list[pb.Part]] = {}
        self._progress = ""
        self._order: dict[str, int] = {}

    def hear(self, event: pb.StreamResponse) -> None:
        match event.WhichOneof("payload"):
            case "message":
                self.context_id = event.message.context_id or self.context_id
                self.status.message.CopyFrom(event.message)
            case "task":
                self.task_id, self.context_id = event.task.id, event.task.context_id
                for artifact in event.task.artifacts:
                    self._artifacts[self.task_id, artifact.artifact_id] = artifact
                self._move(event.task.status)
            case "status_update":
                moved = event.status_update
                self.task_id, self.context_id = moved.task_id, moved.context_id
                self._move(moved.status)
            case "artifact_update":
                added = event.artifact_update
                key = added.task_id, added.artifact.artifact_id
                if added.append and key in self._artifacts:
                    self._artifacts[key].parts.extend(added.artifact.parts)
                else:
                    self._artifacts[key] = added.artifact
                if added.last_chunk:
                    self.show_results()

    def parts(self, kind: str) -> list[Json]:
        data = (as_json(part.data) for part in self.status.message.parts if part.HasField("data"))
        return [part for part in data if isinstance(part, dict) and part.get("type") == kind]

    def show_results(self) -> None:
        for key, artifact in self._artifacts.items():
            before, parts = self._shown.get(key, []), list(artifact.parts)
            grown = parts[: len(before)] == before
            new = parts[len(before) :] if grown else [p for p in parts if p not in before]
            self._shown[key] = parts
            if new and "superseded" not in artifact.metadata.fields:
                self._terminal.say(f"\n✓ {artifact.name or 'Result'}", "bold green")
                self._show_parts(new)

    def show_message(self) -> None:
        self._show_parts(list(self.status.message.parts))

    def show(self, value: Any) -> None:
        self._terminal.show(self._ordered(value))

    def learn_order(self, schema: Json) -> None:
        """Results arrive with their keys shuffled, and read best in the order of the forms."""
        for name, field in fields_of(schema).items():
            self._order.setdefault(name, len(self._order))
            self.learn_order(field.get("items", field))

    def _move(self, status: pb.TaskStatus) -> None:
        self.status.CopyFrom(status)
        if status.state not in BUSY:
            self._progress = ""
            return
        lines = [part.get("progress") or "Working." for part in self.parts("working")]
        progress = " ".join(lines or [part.text for part in status.message.parts]).strip()
        if progress and progress != self._progress:
            self._terminal.note(f"… {progress}")
            self._progress = progress

    def _show_parts(self, parts: list[pb.Part]) -> None:
        if text := "".join(part.text for part in parts):
            self._terminal.say(text.replace("\r\n", "\n").expandtabs(4))
        for part in parts:
            if part.HasField("data"):
                self.show(as_json(part.data))
            elif not part.HasField("text"):
                where = part.url or f"{len(part.raw)} bytes, not saved"
                self._terminal.say(f"  {part.filename or 'File'}: {where}")

    def _ordered(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._ordered(item) for item in value]
        if not isinstance(value, dict):
            return value
        names = sorted(value, key=lambda name: (self._order.get(name, len(self._order)), name))
        return {name: self._ordered(value[name]) for name in names}
