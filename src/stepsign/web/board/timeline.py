"""A case's ledger as lines that a person can read."""

from dataclasses import dataclass
from datetime import datetime

from stepsign.core.actors import Actor
from stepsign.core.hashing import Json
from stepsign.i18n.process_texts import humanised

_KINDS = {
    "opened": ("Opened", ""),
    "finished": ("Done", "green"),
    "skipped": ("Skipped", ""),
    "refused": ("Refused", "red"),
    "drafted": ("Draft kept", ""),
    "proposed": ("Put up for signature", "violet"),
    "signed": ("Signed", "violet"),
    "voided": ("Proposal voided", "amber"),
    "sent_back": ("Sent back", "amber"),
    "previewed": ("Shown", ""),
    "preview_failed": ("Failed", "red"),
    "started": ("Started", ""),
    "progress": ("Progress", ""),
    "asking": ("Question", "amber"),
    "resumed": ("Resumed", ""),
    "effect_failed": ("Failed", "red"),
    "in_doubt": ("In doubt", "red"),
    "resolved": ("Resolved", ""),
    "late_result": ("Late result", "amber"),
    "undone": ("Undone", "amber"),
    "undo_failed": ("Undo failed", "red"),
    "reminded": ("Reminder", "amber"),
    "escalated": ("Escalated", "amber"),
    "completed": ("Completed", "green"),
    "rejected": ("Rejected", "red"),
    "canceled": ("Canceled", "red"),
    "failed": ("Failed", "red"),
}


@dataclass(frozen=True)
class Line:
    seq: int
    at: datetime
    phrase: str
    tone: str
    step: str | None
    actor: Actor | None
    notes: list[str]  # what someone wrote
    told: list[tuple[str, str]]  # what the server said, and of which field


def tells(event: Json) -> bool:
    """An effect's note to itself is recorded as progress with no words."""
    return event["kind"] != "progress" or bool(event["data"]["message"])


def line(event: Json) -> Line:
    phrase, tone = _KINDS.get(event["kind"], (humanised(event["kind"]), ""))
    data = event["data"]
    said = [data.get(name) for name in ("comment", "reason", "role")]
    told = [("", data[name]) for name in ("message", "error") if data.get(name)]
    if event["kind"] == "signed":
        said.append(data["signature"]["comment"])
    if event["kind"] == "refused":
        told += [(error["field"], error["message"]) for error in data["errors"]]
    return Line(
        event["seq"],
        datetime.fromisoformat(event["at"]),
        phrase,
        tone,
        event["step"],
        Actor(**event["actor"]) if event["actor"] else None,
        [note for note in said if note and isinstance(note, str)],
        told,
    )
