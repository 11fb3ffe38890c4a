"""The proposals whose place a waiting one has taken, as the ledger shows them to its reader."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from stepsign.core.case.state import Submission, step_of
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.values import Money
from stepsign.web.context import PageContext
from stepsign.web.differences import Difference, differences
from stepsign.web.inbox.subject import summary_of

MAX_AMOUNTS = 5

_submission = TypeAdapter(Submission)


@dataclass(frozen=True)
class SentBack:
    by: str
    at: datetime
    comment: str


@dataclass(frozen=True)
class Revision:
    amounts: list[Money]  # of the earlier proposals, oldest first
    differences: list[Difference] | None  # None if the earlier proposal is hidden
    sent_back: SentBack | None
    unasked: bool  # it replaced a proposal that no one had sent back


async def revision_of(
    page: PageContext, seen: Outcome, key: str, now: Submission, last_seen: str
) -> Revision | None:
    """Against the digest `last_seen`, else what was sent back, else the last that differs."""
    process = page.process(seen.case.process)
    history = _history(await page.engine.queries.ledger(seen, 0), seen, key)
    earlier = [entry for entry in history if entry["kind"] == "proposed"][1:]
    if not earlier:
        return None
    shown = [entry for entry in earlier if not entry.get("hidden")]
    returns = [e for e in history if e["kind"] == "sent_back" and e["seq"] > earlier[-1]["seq"]]
    unasked = not any(entry["seq"] > earlier[0]["seq"] for entry in returns)
    # A reason for going back may be given at any step, but a signer's is the first after it.
    returned = next((e for e in earlier if returns and e["seq"] < returns[0]["seq"]), None)
    back = returned and min((e for e in returns if e["seq"] > returned["seq"]), key=_seq)
    others = [e for e in shown if e["data"]["submission"]["result"] != now.result]
    bases = [e for e in shown if e["data"]["digest"] == last_seen]
    bases += [e for e in shown if e is returned] + others + shown
    found = None
    if bases:
        was = _submission.validate_python(bases[0]["data"]["submission"])
        found = differences(process, step_of(key), was.result, now.result, was.texts | now.texts)
        found += _files(page, was, now, found)
    spec, amounts = process.step(key), []
    for entry in reversed(others[:MAX_AMOUNTS]):
        was = _submission.validate_python(entry["data"]["submission"])
        amounts.append(summary_of(process, seen.case, spec, was).amount)
    return Revision([*dict.fromkeys(filter(None, amounts))], found, _sent_back(back), unasked)


def _history(ledger: list[Json], seen: Outcome, key: str) -> list[Json]:
    """Newest first, and back to the last round that stands: a second payment replaces no first."""
    step, case = step_of(key), seen.case
    item = case.position.open[key].round if key != step else None
    standing = {entry.round for entry in case.standing if entry.step == step}
    found = []
    for entry in ledger:
        round = entry["data"].get("round")
        if entry["kind"] == "sent_back" and (item is None or round in (None, item)):
            found.append(entry)
        elif entry["kind"] == "proposed" and entry["step"] == step and item in (None, round):
            if round in standing:
                break
            found.append(entry)
    return found


def _seq(entry: Json) -> int:
    return int(entry["seq"])


def _sent_back(entry: Json | None) -> SentBack | None:
    if not entry:
        return None
    at = datetime.fromisoformat(entry["at"])
    return SentBack(entry["actor"]["name"], at, entry["data"].get("comment", ""))


def _files(
    page: PageContext, was: Submission, now: Submission, found: list[Difference]
) -> list[Difference]:
    """Those that were exchanged, unless the result names them."""
    told = repr(found)
    gone, added = (
        [file.model_dump() for file in one.files if file not in other.files]
        for one, other in ((was, now), (now, was))
    )
    if all(file["sha256"] in told for file in gone + added):
        return []
    return [Difference((page.gettext("Files"),), gone or None, added or None)]
