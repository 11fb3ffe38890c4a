"""What language models write around an answer: their reasoning, and code blocks."""

import re

_OPENS = re.compile(r"[\s\ufeff]*<(think|thinking|thought|reasoning)>", re.IGNORECASE)
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


def without_reasoning(text: str) -> str:
    """What follows the reasoning. Nothing does if that was cut short."""
    start = 0
    while opened := _OPENS.match(text, start):
        end = text.find(closing := f"</{opened[1]}>", opened.end())
        if end < 0:
            return ""
        start = end + len(closing)
    if not start and "<think>" not in text and not text.lstrip().startswith("{"):
        # Some servers put the opening tag into the prompt.
        _, closed, after = text.partition("</think>")
        return after.lstrip() if closed else text
    return text[start:].lstrip() if start else text


def objects_in(text: str) -> list[str]:
    """What is meant as a JSON object: the whole text, or else each such code block."""
    whole = text.removeprefix("\ufeff").strip()
    sources = [whole] if whole.startswith("{") else map(str.strip, _FENCED.findall(whole))
    return [source for source in sources if source.startswith("{")]
