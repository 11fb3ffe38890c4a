"""The full fault run: `make faults`."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from tests.faults.databases import Postgres, Sqlite, can_mount
from tests.faults.run import fault_run

OUTAGES = {
    "postgres": ["crash", "crash", "promotion", "promotion", "freeze", "full_disk", "clock_jump"],
    "sqlite": ["full_disk", "clock_jump"],
}

parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
parser.add_argument("--only", choices=list(OUTAGES))
parser.add_argument("--orders", type=int, default=200)
parser.add_argument("--kills", type=int, default=20)
parser.add_argument("--outages", nargs="*", choices=sorted(set(OUTAGES["postgres"])))
parser.add_argument("--asynchronous", action="store_true", help="commits wait for no standby")
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()

for name in [args.only] if args.only else OUTAGES:
    wanted = OUTAGES[name] if args.outages is None else args.outages
    outages = [outage for outage in wanted if outage in OUTAGES[name]]
    if args.orders <= len(outages):
        parser.error(f"--orders must be more than the {len(outages)} outages.")
    if "full_disk" in outages and not can_mount():
        print("The full disk is left out: it needs the right to mount a tmpfs.")
        outages = [outage for outage in outages if outage != "full_disk"]
    folder, started = Path(tempfile.mkdtemp(prefix="stepsign-faults-")), time.monotonic()
    print(f"{name}, seed {args.seed}. If it fails, the logs stay in {folder}", flush=True)
    with Postgres(not args.asynchronous) if name == "postgres" else Sqlite() as database:
        counts = fault_run(
            folder,
            database,
            orders=args.orders,
            kills=args.kills,
            seed=args.seed,
            outages=outages,
            report=lambda text: print(time.strftime("%X"), text, flush=True),
        )
    for what, count in sorted(counts.items()):
        print(f"{count:>8,}  {what}")
    print(f"Every check passed, in {time.monotonic() - started:.0f} s.\n")
    shutil.rmtree(folder)
