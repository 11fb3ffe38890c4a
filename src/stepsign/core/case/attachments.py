"""Which files an answer has: those of its message, and those that it keeps from the last answer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from stepsign.core.case.state import Draft, OpenStep
from stepsign.core.errors import refusal
from stepsign.core.files import File, by_name, distinct
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import Field
from stepsign.i18n.text import Text

_TEXT = Field("", "text")


@dataclass
class _Mention:
    """A place where an answer names a file. A text field may do so too, as a quote's source."""

    holder: Any  # the dict or list
    key: Any
    path: str
    is_file: bool

    @property
    def word(self) -> str:
        value = self.holder[self.key]
        return str(value.get("sha256")) if isinstance(value, dict) else str(value).strip()

    @property
    def is_listed(self) -> bool:
        return isinstance(self.holder, list)


def last_answer(open_step: OpenStep) -> Draft:
    """The proposal, the draft, or the answer that was sent back."""
    if open_step.proposal:
        return Draft(open_step.proposal.submission.answer, open_step.proposal.submission.files)
    back = open_step.returned
    return open_step.draft or (Draft(back.answer, back.files) if back else Draft())


def unnamed(layout: tuple[Field, ...], answer: Draft) -> list[File]:
    words = {mention.word for mention in _mentions(layout, answer.values)}
    return [file for file in answer.files if not words & {file.name, file.sha256}]


def gather(
    layout: tuple[Field, ...],
    given: Json,
    new: Sequence[File],
    last: Draft,
    keep: Sequence[str] | None = None,
) -> tuple[Json, list[File]]:
    """The answer's files, each once and under a name of its own, and its fields with those names.

    A file of the last answer stays if this one names it, or `keep` does. With no `keep`, one that
    the last answer did not name either stays until another unnamed file comes.
    """
    if not new and not last.files:
        return given, []
    files: dict[str, File] = {}
    meanings: dict[str, set[str]] = defaultdict(set)
    for file in (*new, *last.files):
        files.setdefault(file.sha256, file)
        meanings[file.name].add(file.sha256)
    given = deepcopy(given)
    mentions: dict[str, list[_Mention]] = defaultdict(list)
    for mention in _mentions(layout, given):
        if mention.word in meanings or (mention.is_file and mention.word in files):
            mentions[mention.word].append(mention)

    meant: list[tuple[_Mention, str]] = []
    for word, places in mentions.items():
        options = meanings.get(word, {word})
        options = options - mentions.keys() or options  # those that no hash has named
        if len(options) == 1:
            meant += [(place, min(options)) for place in places]
        else:
            meant += _tell_apart(layout, places, [files[o] for o in sorted(options)], new, last)

    named = {sha256 for _, sha256 in meant}
    if keep is not None:
        named |= {file.sha256 for file in last.files if file.name in keep}
    elif all(file.sha256 in named for file in new):
        named |= {file.sha256 for file in unnamed(layout, last)}
    kept = [files[file.sha256] for file in last.files if file.sha256 in named]
    taken = distinct([*kept, *new])
    for mention, sha256 in meant:
        mention.holder[mention.key] = taken[sha256].name
    return given, list(taken.values())


def _tell_apart(
    layout: tuple[Field, ...],
    places: list[_Mention],
    options: list[File],
    new: Sequence[File],
    last: Draft,
) -> list[tuple[_Mention, str]]:
    """Which file each place means, where several have its name. A phone calls all image.jpg."""
    name = places[0].word
    old = [file.sha256 for file in options if file in last.files]
    fresh = [file.sha256 for file in options if file not in last.files]
    if all(place.is_listed for place in places):  # the others join the list as unnamed files
        return [(place, (old or fresh)[0]) for place in places]
    if len(old) == len(fresh) == 1:
        before = [m for m in _mentions(layout, by_name(last.values)) if m.word == name]
        rows = Counter(_row(mention) for mention in before)
        unchanged = rows & Counter(_row(place) for place in places)
        at_top = any("." not in place.path for place in places)
        if at_top or (not unchanged and len(places) <= max(len(before), 1)):
            return [(place, fresh[0]) for place in places]  # it takes the old one's place
        if rows and unchanged == rows:
            return [(place, (old if _row(place) in rows else fresh)[0]) for place in places]
    fix = Text(
        "Several files have the same name, {name}. "
        "Rename one, or give the SHA-256 of the one that is meant: {hashes}.",
        name=name,
        hashes=[
            Text("{hash} (attached)", hash=f.sha256)
            if f in new
            else Text("{hash} (kept)", hash=f.sha256)
            for f in options
        ],
    )
    raise refusal(places[0].path, "ambiguous", fix)


def _row(mention: _Mention) -> str:
    values = mention.holder
    return repr(values if mention.is_listed else sorted(values.items()))


def _mentions(layout: tuple[Field, ...], values: Any, path: str = "") -> Iterator[_Mention]:
    known = {field.name: field for field in layout}
    for key, value in values.items() if isinstance(values, dict) else enumerate(values):
        field = known.get(str(key), _TEXT) if isinstance(values, dict) else layout[0]
        if isinstance(value, str) or (field.kind == "file" and isinstance(value, dict)):
            yield _Mention(values, key, f"{path}{key}", field.kind == "file")
        elif (field.kind, type(value)) in (("group", dict), ("list", list)):
            yield from _mentions(field.fields, value, f"{path}{key}.")
