"""How well free text is read, by the rules alone and with a language model behind them.

Run: python -m benchmarks.reading [--model] [--faults]
"""

import argparse
import asyncio
import tomllib
from collections import Counter, defaultdict
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from typing import Any

from stepsign import freetext
from stepsign.engine.engine import language_model
from stepsign.outbound.llm.spans import LanguageModel
from stepsign.settings.model import load_settings
from stepsign.values import Conventions, Money, Place
from tests.outbound.llm import local

TODAY = date(2025, 3, 12)
HOME = {"en": "USD", "de": "EUR", "zh": "CNY"}
KINDS = {
    "expense": ("money", "date", "purpose"),
    "trip": ("origin", "destination", "date", "nights", "person"),
}
VERDICTS = ("right", "missed", "wrong")


async def readings(
    text: str, topic: str, conventions: Conventions, model: LanguageModel | None
) -> dict[str, dict[str, Any]]:
    """As the server reads: the model is asked only for what the rules found no trace of."""
    tense = "past" if topic == "expense" else "future"
    ruled = freetext.read(text, KINDS[topic], conventions, TODAY, tense=tense)
    if not model:
        return {"Rules": ruled}
    spans = await model.spans(text, [kind for kind in KINDS[topic] if kind not in ruled])
    added = {
        kind: freetext.read_span(kind, span, text, conventions, TODAY, tense=tense)
        for kind, span in spans.items()
    }
    return {"Rules": ruled, "With the model": ruled | added}


def agrees(kind: str, value: str, label: Any, conventions: Conventions) -> bool:
    match kind:
        case "money":
            return Money.parse(value, conventions) == Money.parse(label, conventions)
        case "origin" | "destination":
            return Place(value).airports[0].iata in label.split()
        case "purpose":
            return label.casefold() in value.casefold()
    return value == str(label)


def verdict(kind: str, value: Any, label: Any, conventions: Conventions) -> str:
    if not isinstance(value, str):
        return "empty" if label is None else "missed"
    return "right" if label is not None and agrees(kind, value, label, conventions) else "wrong"


async def measure(model: LanguageModel | None, show_faults: bool) -> None:
    sentences = tomllib.loads(Path(__file__).with_name("sentences.toml").read_text("utf-8"))
    fields: dict[str, Counter[Any]] = defaultdict(Counter)
    languages: dict[str, Counter[Any]] = defaultdict(Counter)
    for language, topics in sentences.items():
        conventions = Conventions(HOME[language])
        for topic, row in [(name, row) for name, rows in topics.items() for row in rows]:
            found = await readings(row["text"], topic, conventions, model)
            for kind in KINDS[topic]:
                counts = Counter[Any](["stated" if kind in row else "absent"])
                for reader, values in found.items():
                    result = verdict(kind, values.get(kind), row.get(kind), conventions)
                    counts[reader, result] += 1
                    if show_faults and result in ("missed", "wrong"):
                        print(f"{reader}: {kind} {result}: {values.get(kind)!r} in {row['text']}")
                fields[f"{topic}: {kind}"] += counts
                languages[f"all in {language}"] += counts
    report({**fields, **languages, "all": sum(fields.values(), Counter())}, list(found))


def report(rows: dict[str, Counter[Any]], readers: list[str]) -> None:
    heads = [f"{reader}: {' / '.join(VERDICTS)}" for reader in readers]
    print("| Field | Stated | Not stated |", " | ".join(heads), "|")
    print("|---" * (3 + len(readers)) + "|")
    for name, counts in rows.items():
        cells = [" / ".join(str(counts[reader, v]) for v in VERDICTS) for reader in readers]
        print(f"| {name} | {counts['stated']} | {counts['absent']} |", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="store_true", help="use that of `make local-model`")
    parser.add_argument("--faults", action="store_true", help="list each missed or wrong field")
    options = parser.parse_args()
    if options.model and not local.is_prepared():
        parser.error("Run `make local-model` first.")
    with local.serving() if options.model else nullcontext({}) as settings:
        asyncio.run(measure(language_model(load_settings([], settings)), options.faults))


if __name__ == "__main__":
    main()
