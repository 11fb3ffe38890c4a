"""What the peers share."""

from benchmarks.load import STEPS
from benchmarks.process import Line

FORM = Line.model_json_schema()
FULL = 2


def form(done):
    """What the caller is asked for after `done` steps."""
    return {"type": "form", "form": FORM, "form_data": {"step": STEPS[done]}}


def require_fsync(synchronous):
    if synchronous < FULL:
        raise RuntimeError(f"PRAGMA synchronous is {synchronous}: commits would not be durable.")
