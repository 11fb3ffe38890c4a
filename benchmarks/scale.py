"""What changes from 10,000 to 1,000,000 cases, on real servers. Needs Linux.

Run: python -m benchmarks.scale [--folder DIR] [--only PART ...] [--write]
"""

import argparse
import re
import resource
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scaling import month_end, probes, watching
from benchmarks.scaling.databases import KINDS, Databases
from tests import postgres

PAGE = Path(__file__).parents[1] / "docs/reference/performance.md"
PARTS = (*KINDS, "reports", "streams")
TARGET = 1.5


def by_size(kept: Databases, kind: str, sizes: list[int], only: str) -> Iterator[str]:
    yield f"| {KINDS[kind]}, ms | {' | '.join(f'{size:,} cases' for size in sizes)} | Ratio |"
    yield "|---|--:|--:|--:|"
    for name, (few, many) in probes.by_size(kept, kind, sizes, only).items():
        ratio = round(many / few, 1)
        shown = f"**{ratio}**" if ratio > TARGET else ratio
        yield f"| {name} | {few:,.1f} | {many:,.1f} | {shown} |"


def measure(part: str, folder: Path, options: argparse.Namespace) -> Iterator[str]:
    if part == "streams":
        yield from watching.table()
    elif part == "reports":
        yield from month_end.table(Databases(folder), options.orders)
    elif options.fill:
        with Databases(folder).filled(part, options.sizes):
            yield f"{KINDS[part]} is filled."
    else:
        yield from by_size(Databases(folder), part, options.sizes, options.probe)


def write_table(marker: str, lines: list[str]) -> None:
    between = re.compile(rf"(?<=<!-- {marker} -->\n).*?(?=<!-- /{marker} -->)", re.DOTALL)
    text, found = between.subn("\n".join(["", *lines, "", ""]), PAGE.read_text("utf-8"))
    assert found == 1, f"{PAGE} lacks its markers"
    PAGE.write_text(text, "utf-8")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, pair = parser.add_argument, ("FEW", "MANY")
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="the tables to measure")
    add("--sizes", nargs=2, type=int, default=[10_000, 1_000_000], metavar=pair, help="in cases")
    add("--orders", nargs=2, type=int, default=[10_000, 100_000], metavar=pair, help="for reports")
    add("--folder", type=Path, help="where filled databases are kept, and used again")
    add("--fill", action="store_true", help="only fill the databases of --sizes")
    add("--probe", default="", metavar="REGEX", help="only the rows whose names match")
    add("--write", action="store_true", help=f"put the tables in {PAGE.name}")
    options = parser.parse_args()
    if min(*options.sizes, *options.orders) < 1_000 or max(options.sizes) > 1_000_000:
        parser.error("Give sizes from 1,000 to 1,000,000.")
    if options.write and (options.fill or options.probe):
        parser.error("--write needs whole tables. Leave out --fill and --probe.")
    if "postgres" in options.only and not postgres.binaries():
        parser.error("PostgreSQL is not installed. Name the other parts with --only.")
    return options


def main() -> None:
    options = read_options()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        if not (folder := options.folder):
            folder = Path(stack.enter_context(TemporaryDirectory()))
            folder.chmod(0o711)  # PostgreSQL may run as another user
        for part in (part for part in options.only if part in KINDS or not options.fill):
            lines = []
            for line in measure(part, folder.absolute(), options):
                print(line, flush=True)
                lines.append(line)
            print()
            if options.write:
                write_table(f"scale-{part}", lines)


if __name__ == "__main__":
    main()
