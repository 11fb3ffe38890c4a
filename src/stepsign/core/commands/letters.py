"""What becomes of a letter: it arrives or fails, is replied to, withdrawn or sent again."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from stepsign.core import permissions
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.letters import Received, Sent
from stepsign.core.case.view import Case, StepContext
from stepsign.core.commands import correspondence
from stepsign.core.commands.base import MAX_PROBLEMS, Command
from stepsign.core.commands.correspondence import head, update
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.letters import ReplyForm
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Problem, refusal
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.i18n.text import Text
from stepsign.values import ValueProblem

MAX_REPLIES = 50  # through one link
OUT_OF_DATE = Text("The case has moved on, and this letter is out of date.")
CLOSED = Text("This link has expired or was withdrawn. Ask whoever sent it for a new one.")


@cache
def spec_of(form: ReplyForm[Any]) -> StepSpec:
    """A reply is drawn and read as a step's answer is."""
    return StepSpec(form.name, form.form, form.result, lambda _, given: given, None, ())


@dataclass(frozen=True)
class _OnLetter(Command):
    number: int

    def refused(self, change: Change, problems: tuple[Problem, ...], sent: Json | None) -> None:
        """Someone outside cannot fill the ledger with refusals."""
        change.problems = problems[:MAX_PROBLEMS]

    def _letter(self, change: Change) -> Sent:
        letters = change.case.position.letters
        if not 1 <= self.number <= len(letters):
            raise refusal("", "invalid", Text("The case has no such letter."))
        return letters[self.number - 1]


@dataclass(frozen=True)
class NoteDelivery(_OnLetter):
    error: str = ""
    will_retry: bool = False

    def apply(self, change: Change) -> None:
        if (sent := self._letter(change)).status != "queued":
            return
        if not self.error:
            change.log(events.LetterSent(*head(sent)))
            update(change, sent.number, status="sent", error="")
        elif not self.will_retry:
            correspondence.fail(change, sent, self.error)
        elif not sent.error:
            error = change.process.catalogue.translate(self.error)
            change.log(events.LetterDelayed(*head(sent), error))
            update(change, sent.number, error=error)


@dataclass(frozen=True)
class TakeReply(_OnLetter):
    form: str
    values: Json
    contents: dict[File, bytes] = field(default_factory=dict)
    opened: str | None = None

    def apply(self, change: Change) -> None:
        sent, process, context = self._letter(change), change.process, StepContext()
        view = Case(process, change.case, change.now, context)
        forms = {form.name: form for form in correspondence.open_forms(process, view, sent)}
        if not (sent.stands(change.now) and (form := forms.get(self.form))):
            raise refusal("", "wrong_step", CLOSED)
        last = sent.replies.get(form.name)
        given, files = read_answer(
            spec_of(form),
            self.values,
            [*self.contents],
            last.files if last else (),
            view.conventions,
        )
        answer = given.model_dump(mode="json", exclude_unset=True)
        if last and last.answer == answer and view.replies(form)[-1].letter.number == sent.number:
            return
        if sent.reply_count >= MAX_REPLIES:
            raise refusal(
                "", "forbidden", Text("This link takes no more replies. Ask for a new one.")
            )
        try:
            result = form.take(view, sent, given)
        except ValueProblem as problem:
            raise refusal("", problem.code, problem.message) from None
        if sent.to_agent:
            NoteDelivery(sent.number).apply(change)
        values, says = result.model_dump(mode="json"), form.says(view, result)
        reply = answer, values, says, tuple(files), self.opened
        event = (*head(sent), form.name, *reply)
        change.log(events.Replied(*event))
        change.contents = self.contents
        replies = sent.replies | {form.name: Received(change.now, *reply)}
        update(change, sent.number, replies=replies, reply_count=sent.reply_count + 1)


@dataclass(frozen=True)
class Withdraw(_OnLetter):
    """With `send_again`, the step writes the letter anew, to the address that it finds today."""

    send_again: bool = False

    def apply(self, change: Change) -> None:
        sent, case = self._letter(change), change.case
        if not permissions.may_manage_letters(change.process, change.caller, case, sent.step):
            fix = Text("Only a person who works on {step} can do this.", step=sent.step)
            raise refusal("", "forbidden", fix)
        if sent.withdrawn and not sent.withdrawn_by:
            raise refusal("", "stale", OUT_OF_DATE)
        if not sent.withdrawn:
            correspondence.withdraw(change, sent, change.caller.actor.name)
        if not self.send_again or any(
            s.key == sent.key for s in case.position.letters[sent.number :]
        ):
            return
        for entry in (entry for entry in reversed(case.standing) if entry.step == sent.step):
            for letter in correspondence.letters_of(change, entry):
                if correspondence.key_of(change.process, letter) == sent.key:
                    correspondence.write(change, entry, letter)
                    return
        raise refusal("", "stale", OUT_OF_DATE)
