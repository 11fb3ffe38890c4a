"""A process's words in one language."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Language = Literal["en", "zh-TW", "zh-CN", "de"]


class StepTexts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str = ""
    instructions: str = ""


class Texts(BaseModel):
    """The content of a LANGUAGE.toml. What it lacks falls back on English, then on the code."""

    model_config = ConfigDict(extra="forbid")

    title: str = ""
    description: str = ""
    steps: dict[str, StepTexts] = {}
    fields: dict[str, str] = {}  # labels, by field name
    messages: dict[str, str] = {}  # by the template given to `case.text`
