"""Joining declared processes with a server's settings and their own text files."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import get_args

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.process import Process, with_children
from stepsign.core.definition.references import named_by
from stepsign.core.definition.register import Register
from stepsign.core.definition.validation import check_signers
from stepsign.core.errors import DefinitionError, StepsignError
from stepsign.i18n.catalogue import Language
from stepsign.i18n.process_texts import TextFile, read_toml, text_files
from stepsign.settings.model import Settings


def configure(processes: Sequence[Process], settings: Settings) -> dict[str, ConfiguredProcess]:
    served: dict[str, ConfiguredProcess] = {}
    for process in with_children(processes):
        if process.name in served:
            raise DefinitionError(f"Two processes are named {process.name}. Serve one of them.")
        process._check_bound()
        if not process._specs:
            raise DefinitionError(f"{process.name} has no steps. Declare one with ask().")
        for_people = (name.removeprefix(f"{process.name}:") for name in settings.people_only)
        configured = served[process.name] = ConfiguredProcess(
            process,
            settings.of(process),
            *_text_files(process),
            settings.language,
            settings.conventions,
            settings.timezone,
            frozenset(for_people),
            timedelta(days=settings.unanswered_days),
            served,
            mails=settings.smtp is not None,
            signing=settings.signing_rule,
        )
        for step, signers in configured.signers.items():
            check_signers(configured.steps[step], signers)
    for each in served.values():
        registers = named_by(vars(each.definition), Register, built_in=False)
        if unserved := {r.name for r in registers if r._leader.name != each.leader} - served.keys():
            raise DefinitionError(
                f"{each.name} reads the register {min(unserved)}. Serve it too: import it in the "
                "file that you serve, or pass it to create_app or Harness."
            )
    # A misspelt name would quietly leave its step open to agents.
    for name in settings.people_only:
        if not any(name.removeprefix(f"{s.name}:") in s.steps for s in served.values()):
            raise StepsignError(f"people_only: no served process has a step {name}.")
    return served


def _text_files(process: Process) -> tuple[dict[Language, TextFile], dict[Language, Path]]:
    toml, po = _own_text_files(process)
    if process._beside:  # it has that process's labels and messages, but not its titles
        shared, translations = _text_files(process._beside)
        for language, file in shared.items():
            own = toml.get(language, TextFile())
            tables = ("fields", "messages", "for_people")
            merged = {name: getattr(file, name) | getattr(own, name) for name in tables}
            toml[language] = own.model_copy(update=merged)
        po = translations | po
    return toml, po


def _own_text_files(process: Process) -> tuple[dict[Language, TextFile], dict[Language, Path]]:
    if process._texts is None:
        return {}, {}
    toml, po = {}, text_files(process._texts, ".po")
    for language, path in text_files(process._texts, ".toml").items():
        try:
            toml[language] = read_toml(path)
        except ValueError as error:
            raise DefinitionError(f"{path}: {error}") from None
        if process._base:  # the texts are its base's, but for the title
            toml[language] = toml[language].model_copy(update={"title": ""})
        elif unknown := toml[language].steps.keys() - process._specs.keys():
            raise DefinitionError(f"{path}: {process.name} has no step {min(unknown)}.")
    if not toml and not po:
        names = ", ".join(f"{language}.toml" for language in get_args(Language))
        raise DefinitionError(f"{process._texts} holds no texts. Add one of: {names}.")
    return toml, po
