from datetime import UTC, datetime

from stepsign.core.actors import Actor
from stepsign.core.case.state import CaseState, Draft, Position, Slot
from stepsign.store.case_cache import Recent


def test_a_draft_is_not_held_in_memory_uncounted():
    now, recent = datetime.now(UTC), Recent()
    for name, draft in (("plain", None), ("drafted", Draft({"purpose": "x" * 5_000_000}))):
        position = Position({"claim": Slot(1, now, 1, draft=draft)})
        opener = Actor("bot", "agent")
        recent.keep(CaseState(name, "expense", "", "", opener, now, now, position=position), "head")
    assert list(recent._kept) == ["plain"]
