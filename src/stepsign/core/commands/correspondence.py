"""What any change means for a case's letters: those to write, and the links to withdraw."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.letters import Sent
from stepsign.core.case.state import StepRecord
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.letters import Letter, ReplyForm
from stepsign.core.definition.steps import for_item
from stepsign.core.errors import DefinitionError
from stepsign.core.hashing import fingerprint
from stepsign.i18n.catalogue import Catalogue, Language
from stepsign.i18n.text import Text


def follow(change: Change) -> None:
    if change.case.position.letters and change.ledger:
        _withdraw_needless(change)
    for entry in change.added:
        for letter in letters_of(change, entry):
            key = key_of(change.process, letter)
            if not any(s.key == key and s.stands(change.now) for s in change.case.position.letters):
                write(change, entry, letter)


def letters_of(change: Change, entry: StepRecord) -> Sequence[Letter]:
    spec, done = change.process.steps.get(entry.step), entry.submission
    if not (spec and spec.sends and done) or change.view().given_up:
        return ()
    own = for_item(spec, entry.round) if spec.each else spec
    view = change.view(StepContext(done.by, spec=own, finished=True))
    return spec.sends(view, read_answer(spec, done.answer, (), done.files, view.conventions)[0])


def key_of(process: ConfiguredProcess, letter: Letter) -> str:
    subject = _worded(process, "en", letter.subject)
    return fingerprint([letter.party, letter.topic, subject])[:32]


def write(change: Change, entry: StepRecord, letter: Letter) -> None:
    process, letters = change.process, change.case.position.letters
    if unknown := [each.name for each in letter.forms if each not in process.reply_forms.values()]:
        raise DefinitionError(f"Add {unknown[0]} to the reply_forms=[...] of {entry.step}.")
    language = letter.language or process.language
    sent = Sent(
        number=len(letters) + 1,
        key=key_of(process, letter),
        step=entry.step,
        round=entry.round,
        party=letter.party,
        to=letter.to or "",
        subject=letter.subject,
        topic=letter.topic,
        language=language,
        written_at=change.now,
        forms=tuple(form.name for form in letter.forms),
        expires_at=change.now + letter.lasts,
    )
    if sent.to_agent and not (letter.forms and letter.forms[0].ask):
        raise DefinitionError("A letter to an agent needs a first form that has ask=.")
    subject, *text = (_worded(process, language, s) for s in (letter.subject, *letter.paragraphs))
    words = subject, "\n\n".join(text), list(letter.documents)
    change.log(events.LetterWritten(*head(sent), sent.to, sent.subject, *words))
    change.move(letters=(*letters, sent))
    if not sent.to:
        fail(change, sent, Text("There is no address on record for {party}.", party=sent.party))
    elif not (sent.to_agent or process.mails):
        fail(change, sent, Text("No mail server is set. An admin can set smtp.host."))


def head(sent: Sent) -> tuple[str, int, int, str]:
    """How each event of a letter begins."""
    return sent.step, sent.round, sent.number, sent.party


def update(change: Change, number: int, **fields: Any) -> None:
    letters = change.case.position.letters
    change.move(letters=tuple(replace(s, **fields) if s.number == number else s for s in letters))


def fail(change: Change, sent: Sent, error: str) -> None:
    error = change.process.catalogue.translate(error)
    change.log(events.LetterFailed(*head(sent), error))
    update(change, sent.number, status="failed", error=error)


def withdraw(change: Change, sent: Sent, by: str | None = None) -> None:
    change.log(events.LetterWithdrawn(*head(sent)))
    update(change, sent.number, withdrawn=True, withdrawn_by=by)


def open_forms(process: ConfiguredProcess, case: Case, sent: Sent) -> list[ReplyForm[Any]]:
    known = filter(None, map(process.reply_forms.get, sent.forms))
    forms = (form for form in known if form.opens is None or form.opens in process.served)
    return [form for form in forms if form.open_while is None or form.open_while(case, sent)]


def _withdraw_needless(change: Change) -> None:
    view = Case(change.process, change.case, change.now)
    for sent in change.case.position.letters:
        pending = not sent.withdrawn and (sent.forms or sent.status != "sent")
        if pending and (
            view.given_up or (sent.forms and not open_forms(change.process, view, sent))
        ):
            withdraw(change, sent)


def _worded(process: ConfiguredProcess, language: Language, text: str) -> str:
    shown = _catalogue(process, language).show(text) if isinstance(text, Text) else text
    return str.__str__(shown)


@cache
def _catalogue(process: ConfiguredProcess, language: Language) -> Catalogue:
    return replace(process, language=language).catalogue
