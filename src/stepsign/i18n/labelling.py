"""Where a sentence names a step or a field as programs do, people read its title or label."""

import re
from collections.abc import Mapping

_QUOTES = {"en": "“{}”", "de": "„{}“", "zh-TW": "「{}」", "zh-CN": "“{}”"}
_PLACEHOLDER = r"{[^{}]*}"
_NAME = re.compile(rf"{_PLACEHOLDER}|'(\w+)'|\b(\w+_\w+)", re.ASCII)


def labelled(template: str, id: str, labels: Mapping[str, str], language: str) -> str:
    """The English id tells which words are names: those in 'quotes', or with an underscore."""
    names = {quoted or bare for quoted, bare in _NAME.findall(id)} & labels.keys()
    if not names:
        return template

    def label(found: re.Match[str]) -> str:
        return _QUOTES[language].format(labels[found[1]]) if found[1] else found[0]

    gap = " ?" if language.startswith("zh") else ""  # set around Latin words only
    name = rf"{gap}['„“「]?\b({'|'.join(names)})\b['“”」]?{gap}"
    # A translation may give the name in brackets after its own word.
    template = re.sub(rf" ?[(\uff08]{name}[)\uff09]", "", template, flags=re.ASCII)
    return re.sub(f"{_PLACEHOLDER}|{name}", label, template, flags=re.ASCII)
