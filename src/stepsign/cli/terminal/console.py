"""Lines in and out. Whatever is shown goes through `plain`, since the agent wrote most of it."""

import sys
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.padding import Padding

from stepsign.cli.display import plain, rendered

_YES_NO = {"y": True, "yes": True, "true": True, "是": True, "j": True, "ja": True}
_YES_NO |= {"n": False, "no": False, "false": False, "否": False, "nein": False}


class Command(Exception):
    """The user typed one of these in place of a value."""

    NAMES = ("/say", "/edit")

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text


class Terminal:
    def __init__(self) -> None:
        self._console = Console()
        self._typing = sys.stdin.isatty()
        if self._typing:
            with suppress(ImportError):  # Windows edits lines by itself
                import readline  # noqa: F401

    def say(self, text: object, style: str = "") -> None:
        for line in str(text).split("\n"):
            # A line with a link is left for the terminal to wrap, so that it can be copied.
            self._console.print(plain(line, style), soft_wrap="://" in line)

    def note(self, text: object) -> None:
        self.say(text, "dim")

    def show(self, value: Any) -> None:
        self._console.print(Padding(rendered(value), (0, 0, 0, 2), expand=False))

    def line(self, prompt: str) -> str:
        try:
            typed = input(plain(prompt).plain)
        except EOFError:
            self.say("")
            raise
        # Bytes that are not text in this locale cannot be sent.
        if any("\ud800" <= character <= "\udfff" for character in typed):
            self.say("That is not UTF-8 text. Type it again.", "red")
            return self.line(prompt)
        if not self._typing:
            self.say(typed)
        return typed.removeprefix("\ufeff").strip()

    def ask(self, prompt: str) -> str:
        typed = self.line(prompt)
        name, _, text = typed.partition(" ")
        if name in Command.NAMES:
            raise Command(name, text.strip())
        return typed

    def confirm(self, question: str, default: bool | None) -> bool:
        keys = {True: "Y/n", False: "y/N", None: "y/n"}[default]
        while True:
            typed = self.ask(f"{question} [{keys}] ").lower()
            if (answer := _YES_NO.get(typed) if typed else default) is not None:
                return answer
            self.say("Type y or n.", "red")
