"""What a step shows before it is answered: fetched when it opens, and then held fixed."""

from dataclasses import dataclass, replace

from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, Preview
from stepsign.core.case.view import StepContext
from stepsign.core.commands.base import Command
from stepsign.core.commands.effects import as_note
from stepsign.core.hashing import Json


def loading(case: CaseState, key: str) -> tuple[str, Preview] | None:
    for step, open_step in case.position.open.items():
        if open_step.preview and open_step.preview.loading and open_step.preview.key == key:
            return step, open_step.preview
    return None


def ask_again(change: Change, step: str) -> None:
    change.log(events.Resumed(step))
    change.fetch_preview(step)


@dataclass(frozen=True)
class KeepPreview(Command):
    """What was fetched, or with no value why not. A step that has closed needs neither."""

    key: str
    value: Json | None
    error: str
    context: StepContext

    def apply(self, change: Change) -> None:
        if not (found := loading(change.case, self.key)):
            return
        step, preview = found
        open_step, error = change.case.position.open[step], as_note(change, self.error)
        change.concluded = change.case.seq
        change.texts |= self.context.texts
        if self.value is None:
            stamp = change.log(events.PreviewFailed(step, open_step.round, error))
        else:
            change.contents = self.context.contents
            warnings, files = tuple(dict.fromkeys(self.context.warnings)), tuple(change.contents)
            stamp = change.log(events.Previewed(step, open_step.round, self.value, warnings, files))
            preview = replace(preview, warnings=warnings, files=files)
        settled = replace(preview, loading=False, value=self.value, error=error)
        change.put(step, replace(open_step, preview=settled, stamp=stamp))
