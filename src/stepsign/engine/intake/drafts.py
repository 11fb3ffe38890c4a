"""Free text on a step that opts in: reading it, and the draft that gathers what is known."""

import re
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from stepsign import freetext
from stepsign.core.case.attachments import gather, last_answer
from stepsign.core.case.state import Draft, OpenStep
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.free_text import FreeText, currency_shown, field_at, file_place
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Problem, Refused, refusal
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import layout_of
from stepsign.engine.live_case import LiveCase
from stepsign.freetext import short_answers
from stepsign.i18n.text import Text
from stepsign.values import ValueProblem

MAX_FILES = 100
MAX_BARE_REPLY = 200  # characters

_BARE_AMOUNT = re.compile(r"[-+]?[\d.,' ]*\d")
_NAMES = {"purpose", "origin", "destination", "person", "item"}
# Questions, orders, "me" and small talk, which are no one's name and nothing's purpose.
_NO_ANSWER = re.compile(
    r".*[?？嗎吗]|[\W\d_]*|.*(\b(approve|ignore|genehmigen?|ignorieren?)\b|批准|核准|忽略).*"
    r"|.*\b(me|myself|mich|ich( selbst)?)|(給|给|是)?(我|我?(自己|本人))"
    r"|(ok(ay)?|yes|no|hi|hello|help|thanks|thank you|cancel|stop|proceed|continue|please"
    r"|i don'?t know|ja|nein|hallo|hilfe|danke|bitte|weiter|abbrechen|keine ahnung"
    r"|好的?|是的?|不|你好|謝謝|谢谢|取消|繼續|继续|不知道|[ ,，])+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class DraftEditor:
    """Adds one message to the draft of an open step that takes free text."""

    spec: StepSpec
    option: FreeText
    open_step: OpenStep
    live: LiveCase

    def with_form(self, given: Json, files: list[File]) -> Draft:
        """Each field that is given replaces the draft's, whole."""
        draft = self.open_step.draft or Draft()
        given = {name: self._priced(name, value) for name, value in given.items()}
        alone = Draft(given, tuple(files))
        if self.open_step.draft is None:
            return alone
        if not self._lacking(alone):
            # A step that reads its files would take values from those of the draft.
            draft = Draft(files=() if self.spec.read else draft.files)
        draft = self._attach(draft, files)
        given = {name: value for name, value in given.items() if value not in (None, "")}
        return replace(draft, values=draft.values | given)

    async def with_text(self, text: str, files: list[File]) -> Draft | None:
        """The draft with what the text adds, or None if the message adds nothing."""
        draft = self._attach(self.start(), files)
        fields, case = self.option.fields, self.live
        found = freetext.read(
            text,
            list(dict.fromkeys(fields.values())),
            case.conventions,
            case.today,
            tense=self.option.tense,
            currency_shown=currency_shown(self.option, draft.values, case.conventions),
            has_purpose=any(draft.values.get(p) for p in fields if fields[p] == "purpose"),
        )
        told = self._bare_reply(draft, text, found) or {
            path: found[kind] for path, kind in fields.items() if kind in found
        }
        told |= await self._ask_model(_updated(draft, told), text, found)
        told |= {p: int(n) for p, n in told.items() if fields.get(p) == "nights" and type(n) is str}
        return _updated(draft, told) if told or files else None

    def start(self) -> Draft:
        """What the form shows now: the draft, or the answer that was sent back."""
        back = self.open_step.returned
        draft = self.open_step.draft or (Draft(back.answer, back.files) if back else Draft())
        fields = self.spec.form.model_fields  # an upgrade may have removed some
        return replace(draft, values={k: v for k, v in draft.values.items() if k in fields})

    def wanting(self, draft: Draft, problems: tuple[Problem, ...] | None = None) -> Draft:
        """The draft with what it lacks. A field that was unclear keeps the reason."""
        unclear = {p.field: p for p in draft.wanted if p.code != "missing"}
        problems = self._problems(draft) if problems is None else problems
        wanted = (unclear.get(p.field, p) if p.code == "missing" else p for p in problems)
        return replace(draft, wanted=tuple(wanted))

    def _priced(self, name: str, value: Any) -> Any:
        if self.option.fields.get(name) != "money":
            return value
        shown = currency_shown(self.option, self.start().values, self.live.conventions)
        written = str(value).strip()
        return f"{written} {shown}" if shown and _BARE_AMOUNT.fullmatch(written) else value

    def _attach(self, draft: Draft, files: list[File]) -> Draft:
        if len(files) == 1 and (place := file_place(self.spec.form)):
            values = {name: value for name, value in draft.values.items() if name != place}
            return replace(draft, values=values, files=tuple(files))
        contents = {file.sha256: file for file in (*draft.files, *files)}
        if len(contents) > MAX_FILES:
            raise refusal(
                "", "invalid", Text("An answer takes at most {most} files.", most=MAX_FILES)
            )
        return replace(draft, files=tuple(contents.values()))

    def _problems(self, draft: Draft) -> tuple[Problem, ...]:
        try:
            values, files = gather(
                layout_of(self.spec.form), draft.values, draft.files, last_answer(self.open_step)
            )
            read_answer(self.spec, values, files, (), self.live.conventions)
        except Refused as refused:
            return refused.problems
        return ()

    def _lacking(self, draft: Draft) -> list[str]:
        """The paths of the required fields with no value."""
        paths = []
        for gap in (p.field for p in self._problems(draft) if p.code == "missing"):
            inside = [path for path in self.option.fields if path.startswith(f"{gap}.")]
            required = [p for p in inside if (f := field_at(self.spec.form, p)) and f.required]
            paths += required or [gap]
        return paths

    def _bare_reply(self, draft: Draft, text: str, found: dict[Any, Any]) -> Json:
        """A few words alone answer the one field of their kind that the form still asks for."""
        words = text.strip().rstrip(".!。！")
        asked = self.open_step.draft is not None
        if not asked or len(words) > MAX_BARE_REPLY or "\n" in words:
            return {}
        fields, lacking = self.option.fields, self._lacking(draft)
        fitting = {
            p: v for p in lacking if p in fields and (v := short_answers.alone(fields[p], words))
        }
        if len(fitting) == 1 and "money" not in found:
            return fitting
        gaps = [path for path in lacking if self._takes_words(path)]
        if len(gaps) != 1 or _NO_ANSWER.fullmatch(words):
            return {}
        asks = fields.get(gaps[0])
        if asks and (
            isinstance(found.get(asks), str)
            or not short_answers.may_be(asks, words, len(lacking) == 1)
        ):
            return {}
        # "Berlin" alone may be read as a destination where the origin is asked for.
        bare = all(
            kind in _NAMES and (not isinstance(value, str) or value.casefold() == words.casefold())
            for kind, value in found.items()
        )
        return {gaps[0]: words} if bare else {}

    def _takes_words(self, path: str) -> bool:
        if path in self.option.fields:
            return self.option.fields[path] in _NAMES
        return any(f.name == path and f.kind == "text" for f in layout_of(self.spec.form))

    async def _ask_model(self, draft: Draft, text: str, found: dict[Any, Any]) -> Json:
        """A model only points at words of the text. The rules read them."""
        model, fields, case = self.live._outbound.model, self.option.fields, self.live
        if model is None or not text.strip():
            return {}
        missed = {
            p: fields[p] for p in self._lacking(draft) if p in fields and fields[p] not in found
        }
        spans = await model.spans(text, list(dict.fromkeys(missed.values()))) if missed else {}
        read = {
            kind: freetext.read_span(
                kind, spans[kind], text, case.conventions, case.today, tense=self.option.tense
            )
            for kind in missed.values()
            if kind in spans
        }
        return {path: read[kind] for path, kind in missed.items() if read.get(kind)}


def _updated(draft: Draft, told: Json) -> Draft:
    """Later values replace earlier ones, and an unclear one empties its field."""
    values = deepcopy(draft.values)
    wanted = [problem for problem in draft.wanted if problem.field not in told]
    for path, value in told.items():
        if isinstance(value, ValueProblem):
            wanted.append(Problem(path, value.code, value.message))
        _put(values, path.split("."), None if isinstance(value, ValueProblem) else value)
    return Draft(values, draft.files, tuple(wanted))


def _put(values: Json, path: list[str], value: str | int | None) -> None:
    name, *rest = path
    if not rest:
        values.pop(name, None)
        values |= {} if value is None else {name: value}
    elif rest[0] != "0":
        values[name] = values.get(name) or {}
        _put(values[name], rest, value)
    elif len(items := values.get(name) or [{}]) == 1:  # of several, the text does not say which
        values[name] = [items[0] or {}]
        _put(values[name][0], rest[1:], value)
