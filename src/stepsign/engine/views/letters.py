"""What callers are told of a case's letters. No link is on record, so none can be told."""

import json
from collections.abc import Iterator

from pydantic_core import to_jsonable_python

from stepsign.core.case.letters import Sent
from stepsign.core.case.state import CaseState
from stepsign.core.hashing import Json


def letters_of(case: CaseState) -> list[Json]:
    return [to_jsonable_python(_letter(sent)) for sent in case.position.letters]


def letter_lines(case: CaseState) -> Iterator[str]:
    for sent in case.position.letters:
        state = "not sent" if sent.status == "failed" else sent.status
        said = (f"They replied: {_quoted(reply.says)}" for reply in sent.replies.values())
        if not sent.withdrawn or sent.replies:
            yield " ".join(
                filter(None, [f"To {sent.party}, {sent.subject}: {state}.", sent.error, *said])
            )


def _quoted(words: str) -> str:
    """Someone outside wrote them, and they must not pass for the server's."""
    return json.dumps(words, ensure_ascii=False)


def _letter(sent: Sent) -> Json:
    shown = ("number", "step", "party", "to", "subject", "status", "error", "withdrawn")
    replies = [
        {"form": name, "at": reply.at, "says": reply.says, "files": reply.files}
        | ({"opened": reply.opened} if reply.opened else {})
        for name, reply in sent.replies.items()
    ]
    return {name: getattr(sent, name) for name in shown} | {"replies": replies}
