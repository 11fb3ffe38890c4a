"""Whose turn it is, and what the user is asked."""

import mimetypes
import time
import uuid

from a2a.types import a2a_pb2 as pb

from stepsign.cli.terminal.agent import Agent
from stepsign.cli.terminal.console import Command, Terminal
from stepsign.cli.terminal.fields import Answer, fields_of
from stepsign.cli.terminal.replies import BUSY, Replies
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json

POLL_SECONDS = 2
HELP = "Enter keeps a [value], - clears it. /say TEXT sends words, /edit asks it all."
WAITING = "Waiting. Ctrl-C leaves the case as it is."
_ENDINGS = {
    pb.TASK_STATE_COMPLETED: "completed",
    pb.TASK_STATE_REJECTED: "rejected",
    pb.TASK_STATE_CANCELED: "canceled",
    pb.TASK_STATE_FAILED: "failed",
}


class Conversation:
    def __init__(self, agent: Agent, terminal: Terminal) -> None:
        self._agent, self._terminal = agent, terminal
        self._replies = Replies(terminal)
        self._answers: dict[tuple[str, object], Answer] = {}
        self._has_forms = False

    @property
    def open_case(self) -> str:
        return "" if self._replies.status.state in _ENDINGS else self._replies.task_id

    def hold(self, case: str | None) -> int:
        """Returns the exit status, once the case ends or the user leaves a gate shut."""
        card, replies = self._agent.connect(), self._replies
        self._terminal.say(card.name, "bold")
        if (about := card.description.partition("\n")[0]) != card.name:
            self._terminal.note(about)
        if case:
            self._refresh(case)
        elif "application/json" in card.default_input_modes:
            self._send(pb.Part(text=self._terminal.line("Say what you need, or press Enter: ")))
        else:
            self._chat()
        while True:
            replies.show_results()
            state = replies.status.state
            forms = [part for part in replies.parts("form") if isinstance(part.get("form"), dict)]
            if state in _ENDINGS and (self._has_forms or case):
                self._show_ending()
                return int(state != pb.TASK_STATE_COMPLETED)
            if state in BUSY:
                self._show_awaited()
                self._wait()
            elif forms or replies.parts("signoff"):
                try:
                    if not self._take_turn(forms):
                        return 1
                except (AttributeError, TypeError) as error:
                    raise StepsignError("The agent sent a form that cannot be read.") from error
            else:
                replies.show_message()
                if state in _ENDINGS and state != pb.TASK_STATE_COMPLETED:
                    self._terminal.say(f"The task is {_ENDINGS[state]}.", "red")
                self._chat()

    def _take_turn(self, forms: list[Json]) -> bool:
        for part in self._replies.parts("signoff"):
            self._show_signoff(part)
        if forms:
            return self._answer(self._choose(forms))
        self._terminal.note(WAITING)
        self._wait()
        return True

    def _show_awaited(self) -> None:
        """These may take days, and no one is asked."""
        parts = [
            p for p in self._replies.parts("working") if p.keys() & {"until", "event", "child"}
        ]
        for part in parts:
            if event := part.get("event"):
                self._terminal.note(f"It is to be posted to {event.get('url')}")
            if child := part.get("child"):
                self._terminal.note(
                    f"To work on it, run /agents/{child.get('process')} "
                    f"with --case {child.get('case_id')}"
                )
        if parts:
            self._terminal.note(WAITING)

    def _chat(self) -> None:
        while not (text := self._terminal.line("> ")):
            pass
        self._send(pb.Part(text=text))

    def _choose(self, forms: list[Json]) -> Json:
        if len(forms) == 1:
            return forms[0]
        numbered = {str(number): part for number, part in enumerate(forms, 1)}
        first = next((number for number, part in numbered.items() if part.get("errors")), "1")
        self._terminal.say("\nSeveral steps are open.", "bold")
        for number, part in numbered.items():
            who = ": ".join(str(part[key]) for key in ("role", "person") if part.get(key))
            self._terminal.say(f"  {number}) {_title(part)}" + (f" ({who})" if who else ""))
        while (choice := self._terminal.line(f"Which one [{first}]: ") or first) not in numbered:
            self._terminal.say("Type its number.", "red")
        return numbered[choice]

    def _answer(self, part: Json) -> bool:
        """Sends the user's answer to a form, unless they leave its gate shut."""
        form, given = dict(part["form"]), part.get("form_data") or {}
        form["propertyOrder"] = part.get("field_order") or form.get("propertyOrder", ())
        self._replies.learn_order(form)
        fields = fields_of(form)
        is_gate = fields.get("proceed", {}).get("type") == "boolean"
        unasked = (["proceed"] if is_gate else []) + (["round"] if "step" in part else [])
        form["properties"] = {name: field for name, field in fields.items() if name not in unasked}

        key = _title(part), given.get("round")
        refused = key in self._answers and bool(part.get("errors"))
        if key not in self._answers or not (refused or "missing" in part):
            self._answers[key] = Answer(self._terminal)
        answer = self._answers[key]
        answer.kept = _kept(part)
        answer.values |= {name: value for name, value in given.items() if name in fields}
        answer.values |= {n: field["const"] for n, field in fields.items() if "const" in field}
        problems = part.get("errors") or part.get("missing") or []
        paths = [problem.get("field") or "" for problem in problems]
        takes_words = part.get("free_text") and not refused
        if paths and takes_words:  # a draft lists only the required fields that it lacks
            always = (name for name, field in fields.items() if "onlyWith" not in field)
            unwanted = {*answer.values, *form.get("seldom", ())}
            paths += [name for name in always if name not in unwanted]
        if not refused:
            self._show_form(part)
        for problem in problems:
            if part.get("errors") or problem.get("code") != "missing":
                self._terminal.say(f"✗ {_problem_line(problem)}", "red")
        while True:
            try:
                if takes_words and (words := self._sentence()):
                    raise Command("/say", words)
                answer.mend(form, [path for path in paths if path != "step"])
                if is_gate and not self._terminal.confirm("Proceed?", None):
                    return False
                break
            except Command as command:
                if command.name == "/say" and command.text:
                    self._send(pb.Part(text=command.text))
                    return True
                paths, takes_words, answer.asks_all = [], False, True
        data = pb.Part()
        data.data.struct_value.SetInParent()
        data.data.struct_value.update(answer.values | ({"proceed": True} if is_gate else {}))
        files = (
            pb.Part(raw=content, filename=name, media_type=mimetypes.guess_type(name)[0])
            for name, content in answer.files.items()
        )
        self._send(data, *files)
        return True

    def _sentence(self) -> str:
        return self._terminal.ask("Say it in a sentence, or press Enter for the fields: ")

    def _show_form(self, part: Json) -> None:
        terminal = self._terminal
        if not self._has_forms:
            self._has_forms = True
            terminal.note(f"Case {self._replies.task_id}\n{HELP}")
        terminal.say(f"\n{_title(part)}", "bold cyan")
        if back := part.get("sent_back"):
            terminal.say(f"Sent back by {back.get('by')}: {back.get('comment')}", "yellow")
        instructions, form_title = part.get("instructions"), part["form"].get("title")
        if instructions and instructions != form_title:
            terminal.say(instructions)
        if search := part.get("search"):
            terminal.show({"Search for": search.get("query"), "Look in": search.get("targets")})
        if preview := part.get("preview"):
            self._replies.show(preview)
        if "missing" in part:
            known = part.get("form_data", {}).items()
            self._replies.show({k: v for k, v in known if k not in ("step", "round")})

    def _show_signoff(self, part: Json) -> None:
        terminal, self._has_forms = self._terminal, True
        terminal.say(f"\n{_title(part)}", "bold cyan")
        self._replies.show(part.get("proposal"))
        for warning in part.get("warnings", ()):
            terminal.say(f"Warning: {warning.get('text')}", "yellow")
        for problem in part.get("errors", ()):
            terminal.say(f"✗ {_problem_line(problem)}", "red")
        people = f" ({', '.join(part['people'])})" if part.get("people") else ""
        roles = ", ".join(part.get("roles", ()))
        terminal.say(f"To be signed by {roles}{people} at\n{part.get('url')}")
        if notice := part.get("notice"):
            terminal.say(notice, "yellow")

    def _show_ending(self) -> None:
        status = self._replies.status
        lines = "\n".join(part.text for part in status.message.parts).strip().splitlines()
        ending = f"The case is {_ENDINGS[status.state]}."
        # stepsign's text repeats the last result, for clients that show no artifacts.
        rest = [line for line in lines if not line.startswith("Done: ")]
        if not any(line.startswith(ending) for line in rest):
            rest.append(ending)
        self._terminal.say("\n" + "\n".join(rest), "bold")

    def _wait(self) -> None:
        def position() -> object:
            replies = self._replies
            steps = [part.get("step") for part in replies.parts("working")]
            return replies.status.state, replies.parts("signoff"), replies.parts("form"), steps

        before = position()
        while position() == before:
            time.sleep(POLL_SECONDS)
            self._refresh(self._replies.task_id)

    def _refresh(self, task_id: str) -> None:
        self._replies.hear(pb.StreamResponse(task=self._agent.get(task_id)))

    def _send(self, *parts: pb.Part) -> None:
        replies = self._replies
        if not self.open_case:  # a chat goes on in the same context
            replies.task_id = ""
            replies.status.Clear()
        message = pb.Message(
            message_id=str(uuid.uuid4()),
            role=pb.ROLE_USER,
            task_id=replies.task_id,
            context_id=replies.context_id,
            parts=parts,
        )
        self._agent.send(message, replies.hear)


def _kept(part: Json) -> dict[str, str]:
    files = part.get("files")
    listed = (each for each in files if isinstance(each, dict)) if isinstance(files, list) else ()
    return {str(file.get("name")): str(file.get("sha256")) for file in listed}


def _title(part: Json) -> str:
    step = part.get("step")
    if isinstance(step, dict):
        title, round = (
            f"{step.get('number')}/{step.get('of')} {step.get('title')}",
            step.get("round"),
        )
        is_item = str(part.get("url")).endswith(f".{round}")
        return (
            f"{title}, round {round}" if is_item or "round" in part.get("form_data", ()) else title
        )
    return str(part.get("form", {}).get("title", "Form"))


def _problem_line(problem: Json) -> str:
    """People count a list's items from 1."""
    names = (problem.get("field") or "").split(".")
    where = " ".join(str(int(name) + 1) if name.isdecimal() else name for name in names)
    return f"{where}: {problem.get('message')}" if where else str(problem.get("message"))
