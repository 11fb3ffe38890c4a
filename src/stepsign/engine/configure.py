"""Joining declared processes with a server's settings and their own text files."""

import tomllib
from collections.abc import Sequence
from datetime import timedelta
from typing import get_args

from pydantic import ValidationError

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.process import Process
from stepsign.core.definition.validation import check_signers
from stepsign.core.errors import DefinitionError, StepsignError
from stepsign.i18n.process_texts import Language, Texts
from stepsign.settings.model import Settings


def configure(processes: Sequence[Process], settings: Settings) -> dict[str, ConfiguredProcess]:
    served: dict[str, ConfiguredProcess] = {}
    for process in processes:
        if process.name in served:
            raise DefinitionError(f"Two processes are named {process.name}. Serve one of them.")
        if not process._specs:
            raise DefinitionError(f"{process.name} has no steps. Declare one with ask().")
        for_people = (name.removeprefix(f"{process.name}:") for name in settings.people_only)
        configured = served[process.name] = ConfiguredProcess(
            process,
            settings.of(process),
            _catalogues(process),
            settings.language,
            settings.conventions,
            settings.timezone,
            frozenset(for_people),
            timedelta(days=settings.unanswered_days),
        )
        for step, signers in configured.signers.items():
            check_signers(step, signers)
    # A misspelt name would quietly leave its step open to agents.
    for name in settings.people_only:
        if not any(name.removeprefix(f"{s.name}:") in s.steps for s in served.values()):
            raise StepsignError(f"people_only: no served process has a step {name}.")
    return served


def _catalogues(process: Process) -> dict[str, Texts]:
    if process._texts is None:
        return {}
    paths = {language: process._texts / f"{language}.toml" for language in get_args(Language)}
    found = {}
    for language, path in paths.items():
        if path.is_file():
            try:
                found[language] = Texts.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
            except (tomllib.TOMLDecodeError, ValidationError, UnicodeDecodeError) as error:
                raise DefinitionError(f"{path}: {error}") from None
            if unknown := found[language].steps.keys() - process._specs.keys():
                raise DefinitionError(f"{path}: {process.name} has no step {min(unknown)}.")
    if not found:
        names = ", ".join(path.name for path in paths.values())
        raise DefinitionError(f"{process._texts} holds no texts. Add one of: {names}.")
    return found
