"""The full fault run: `make faults`."""

import argparse
import shutil
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from tests.faults.run import fault_run
from tests.postgres import Cluster

parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
parser.add_argument("--only", choices=["postgres", "sqlite"])
parser.add_argument("--orders", type=int, default=200)
parser.add_argument("--kills", type=int, default=20)
parser.add_argument("--crashes", type=int, default=4, help="of PostgreSQL")
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()
if args.orders < args.kills + args.crashes:
    parser.error("--orders must be at least --kills plus --crashes.")

for database in [args.only] if args.only else ["postgres", "sqlite"]:
    folder, started = Path(tempfile.mkdtemp(prefix="stepsign-faults-")), time.monotonic()
    print(f"{database}, seed {args.seed}. If it fails, the logs stay in {folder}", flush=True)
    with Cluster(durable=True) if database == "postgres" else nullcontext() as cluster:
        counts = fault_run(
            folder,
            orders=args.orders,
            kills=args.kills,
            seed=args.seed,
            cluster=cluster,
            crashes=args.crashes if cluster else 0,
        )
    for name, count in sorted(counts.items()):
        print(f"{count:>8,}  {name}")
    print(f"Every check passed, in {time.monotonic() - started:.0f} s.\n")
    shutil.rmtree(folder)
