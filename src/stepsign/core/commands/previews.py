"""What a step shows before it is answered: fetched when it opens, and then held fixed."""

from dataclasses import replace

from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, Preview
from stepsign.core.commands.effects import MAX_NOTE
from stepsign.core.hashing import Json


def loading(case: CaseState, key: str) -> tuple[str, Preview] | None:
    for step, open_step in case.position.open.items():
        if open_step.preview and open_step.preview.loading and open_step.preview.key == key:
            return step, open_step.preview
    return None


def ask_again(change: Change, step: str) -> None:
    change.log("resumed", step)
    change.fetch_preview(step)


def settle(change: Change, key: str, value: Json | None, error: str = "") -> None:
    """Keep what was fetched, or with no value why not. A step that has closed needs neither."""
    if not (found := loading(change.case, key)):
        return
    step, preview = found
    open_step, error = change.case.position.open[step], error[:MAX_NOTE]
    change.concluded = change.case.seq
    if value is None:
        stamp = change.log("preview_failed", step, round=open_step.round, message=error)
    else:
        stamp = change.log("previewed", step, round=open_step.round, preview=value)
    settled = replace(preview, loading=False, value=value, error=error)
    change.put(step, replace(open_step, preview=settled, stamp=stamp))
