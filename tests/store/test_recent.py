from datetime import UTC, datetime

from stepsign.core.actors import Actor
from stepsign.core.case.state import CaseState, Draft, OpenStep, Position
from stepsign.store.case_cache import CaseCache


def test_a_draft_is_not_held_in_memory_uncounted():
    now, recent = datetime.now(UTC), CaseCache()
    for name, draft in (("plain", None), ("drafted", Draft({"purpose": "x" * 5_000_000}))):
        position = Position({"claim": OpenStep(1, now, 1, draft=draft)})
        opener = Actor("bot", "agent")
        recent.keep(CaseState(name, "expense", "", "", opener, now, now, position=position), "head")
    assert list(recent._kept) == ["plain"]
