"""What the pages call the items of a for_each."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from stepsign.core import visibility
from stepsign.core.case.state import CaseState, step_of
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import Item
from stepsign.core.hashing import Json
from stepsign.i18n.text import Text

MAX_NAME = 80  # characters


@dataclass
class Titles:
    """Of one case's steps, as its reader sees it. The case needs its entries."""

    process: ConfiguredProcess
    case: CaseState
    _lists: dict[Item[object], list[object]] = field(default_factory=dict)

    def of(self, key: str, round: int | None = None) -> str:
        """A step's title, and for an item its name: `Access · Mail`."""
        step = step_of(key)
        if round is None and step != key:
            round = self.process.step(key).round
        title, item = self.process.texts.step(step).title, self._item(step, round)
        return f"{title} · {item}" if item else title

    def _item(self, step: str, round: int | None) -> str:
        spec, opened = self.process.steps.get(step), self.case.position.items.get(step)
        if not (spec and spec.each and opened and round):
            return ""
        show, index = self.process.catalogue.show, round - opened.first_round
        if index < 0:  # of an earlier list
            return show(Text("Round {n}", n=round))
        if spec.each not in self._lists:
            self._lists[spec.each] = visibility.items(self.process, self.case, step)
        listed = self._lists[spec.each]
        name = _name_of(listed[index]) if index < len(listed) else ""
        return name[:MAX_NAME] or show(Text("Item {n}", n=index + 1))


def _name_of(item: object) -> str:
    """Its first text, as for a case's headline."""
    if isinstance(item, BaseModel | dict):
        values: Json = dict(item)
        return next((value for value in values.values() if isinstance(value, str) and value), "")
    return "" if isinstance(item, list | tuple) else str(item)
