"""A case's ledger as lines that a person can read."""

from dataclasses import dataclass
from datetime import datetime

from stepsign.core.actors import Actor
from stepsign.core.hashing import Json
from stepsign.i18n.process_texts import humanised
from stepsign.i18n.text import Source, Text

_KINDS = {
    "opened": (Text("Opened"), ""),
    "finished": (Text("Done"), "green"),
    "skipped": (Text("Skipped"), ""),
    "refused": (Text("Refused"), "red"),
    "drafted": (Text("Draft kept"), ""),
    "proposed": (Text("Put up for signature"), "violet"),
    "signed": (Text("Signed"), "violet"),
    "voided": (Text("Proposal voided"), "amber"),
    "signature_voided": (Text("Signature voided"), "amber"),
    "sent_back": (Text("Sent back"), "amber"),
    "item_rejected": (Text("Item rejected"), "red"),
    "handed_over": (Text("Handed over"), ""),
    "previewed": (Text("Shown"), ""),
    "preview_failed": (Text("Failed"), "red"),
    "started": (Text("Started"), ""),
    "progress": (Text("Progress"), ""),
    "asking": (Text("Question"), "amber"),
    "resumed": (Text("Resumed"), ""),
    "effect_failed": (Text("Failed"), "red"),
    "in_doubt": (Text("In doubt"), "red"),
    "resolved": (Text("Resolved"), ""),
    "late_result": (Text("Late result"), "amber"),
    "undone": (Text("Undone"), "amber"),
    "undo_failed": (Text("Undo failed"), "red"),
    "reminded": (Text("Reminder"), "amber"),
    "escalated": (Text("Escalated"), "amber"),
    "letter_written": (Text("Letter written"), ""),
    "letter_sent": (Text("Sent"), ""),
    "letter_delayed": (Text("Not sent yet"), "amber"),
    "letter_failed": (Text("Not sent"), "red"),
    "letter_withdrawn": (Text("Letter closed"), ""),
    "replied": (Text("Replied"), "green"),
    "renamed": (Text("Renamed"), ""),
    "moved": (Text("Moved"), ""),
    "added": (Text("Added"), ""),
    "completed": (Text("Completed"), "green"),
    "rejected": (Text("Rejected"), "red"),
    "canceled": (Text("Canceled"), "red"),
    "failed": (Text("Failed"), "red"),
}


@dataclass(frozen=True)
class Line:
    seq: int
    at: datetime
    label: str
    tone: str
    step: str | None
    round: int | None
    hidden: bool
    actor: Actor | None
    notes: list[str]  # what someone wrote
    reason: str  # why the case ended, by a person or by the server
    role: str
    messages: list[tuple[str, str]]  # what the server said, and of which field
    files: list[Json]  # that a preview or an undo kept


def tells(event: Json) -> bool:
    """An effect's note to itself is recorded as progress with no words."""
    return event["kind"] != "progress" or bool(event["data"].get("message"))


def sources(events: list[Json]) -> dict[str, Source]:
    """Of the texts in these entries, and in the proposals that they hold."""
    datas = [event["data"] for event in events]
    holders = (*datas, *(data.get("submission") or data.get("plan") or {} for data in datas))
    return {text: source for each in holders for text, source in each.get("texts", {}).items()}


def line(event: Json) -> Line:
    label, tone = _KINDS.get(event["kind"], (humanised(event["kind"]), ""))
    data = event["data"]
    said = [data.get("party"), data.get("comment")]
    messages = [("", data[name]) for name in ("subject", "message", "error") if data.get(name)]
    kind = None if event.get("hidden") else event["kind"]
    if kind == "signed":
        said.append(data["signature"]["comment"])
        if data.get("assertion"):
            label = Text("Signed with a passkey")
        if others := data["signature"].get("on_behalf_of"):
            name = data["signature"]["by"]
            messages.append(("", Text("Signed by {name} for {others}", name=name, others=others)))
    if kind in ("proposed", "finished") and (other := data["submission"].get("on_behalf_of")):
        name = data["submission"]["by"]["name"]
        messages.append(("", Text("Answered by {name} for {other}", name=name, other=other)))
    if kind == "handed_over":
        handed = Text(
            "{successor} takes the place of {leaver}.",
            successor=data["successor"],
            leaver=data["leaver"],
        )
        messages.append(("", handed))
    if kind == "signature_voided":
        messages.append(("", Text("{name} may no longer sign this.", name=data["by"])))
    if kind == "sent_back" and data.get("rejected"):
        label, tone = Text("Proposal rejected"), "red"
    messages += [("", warning["text"]) for warning in data.get("warnings", ())]
    if kind == "refused":
        messages += [(error["field"], error["message"]) for error in data["errors"]]
    return Line(
        event["seq"],
        datetime.fromisoformat(event["at"]),
        label,
        tone,
        event["step"],
        data.get("round"),
        kind is None,
        Actor(**event["actor"]) if event["actor"] and event["kind"] != "skipped" else None,
        [note for note in said if note and isinstance(note, str)],
        data.get("reason", ""),
        data.get("role", ""),
        messages,
        data.get("files", []),
    )
