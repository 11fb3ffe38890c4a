"""Filled databases, kept in a folder from one run to the next."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

from benchmarks.scaling.filling import fill
from benchmarks.scaling.office import ROLES, SETTINGS, Office, server_on
from stepsign.app import App
from stepsign.cli.loader import load_processes
from stepsign.processes import BUILT_IN
from stepsign.settings.model import load_settings
from stepsign.store import cases
from stepsign.store.backup import back_up
from stepsign.store.database import Store
from tests import postgres
from tests.servers import run_command

KINDS = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
# The last two spare the fill its write-ahead log. No standby reads it here.
_TUNING = "shared_buffers = 1GB\nmax_wal_size = 2GB\nwal_level = minimal\nmax_wal_senders = 0\n"


class KeptCluster(postgres.Cluster):
    def __init__(self, folder: Path) -> None:
        super().__init__(durable=True)
        self._folder, self.password = folder, "benchmark"

    def __enter__(self) -> Self:
        self.port = postgres._free_port()
        if not self._folder.exists():
            self._folder.mkdir()
            if postgres.USER:
                shutil.chown(self._folder, postgres.USER)
            self._initialise()
        (self._folder / "data/postgresql.auto.conf").write_text(f"port = {self.port}\n{_TUNING}")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._run("pg_ctl", "stop", "--wait", "--timeout=600")


class Databases:
    def __init__(self, folder: Path) -> None:
        self.folder, self._seed = folder, folder / "seed.db"
        folder.mkdir(parents=True, exist_ok=True)
        if not (kept := folder / "tokens.json").exists():
            kept.write_text(json.dumps(self._play()))
        self.tokens: dict[str, str] = json.loads(kept.read_text())

    @contextmanager
    def filled(self, kind: str, sizes: list[int]) -> Iterator[list[str]]:
        """Gives their addresses."""
        with ExitStack() as stack:
            cluster = None
            if kind == "postgres":
                cluster = stack.enter_context(KeptCluster(self.folder / "postgres"))
            yield [self._filled(cluster, size) for size in sizes]

    def _filled(self, cluster: KeptCluster | None, size: int) -> str:
        name = f"{'postgres' if cluster else 'sqlite'}_{size}"
        path, done = self.folder / f"{name}.db", self.folder / f"{name}.filled"
        address = cluster.url(name) if cluster else str(path)
        if done.exists():
            self._upgrade(address)
            return address
        if cluster:
            cluster.execute(f"DROP DATABASE IF EXISTS {name}")
            cluster.execute(f"CREATE DATABASE {name}")
            copied = run_command("db", "copy", address, "--db", self._seed)
            assert not copied.returncode, copied.stderr
        else:
            for part in self.folder.glob(f"{path.name}*"):
                part.unlink()
            with closing(Store(str(self._seed))) as seed:
                back_up(seed, path)
        self._upgrade(address)
        fill(address, size)
        done.touch()
        return address

    def _upgrade(self, address: str) -> None:
        """To today's code, as a start would, but with no backup and without reading the copies."""
        with closing(sqlite3.connect(self._seed)) as seed:
            real = {id[8:]: id for (id,) in seed.execute("SELECT id FROM cases")}

        def unless_copied(db: Any, id: str, *more: Any, load: Any = cases.load) -> Any:
            return load(db, id, *more) if real.get(id[8:], id) == id else None

        served = load_processes(BUILT_IN)
        with (
            patch.dict(os.environ, SETTINGS),
            patch.object(cases, "load", unless_copied),
            patch("stepsign.engine.signers.cases_to_review", return_value=[]),
            patch("stepsign.store.upgrade.install.back_up"),
            patch("stepsign.store.upgrade.install.log"),
        ):
            engine, _ = App(served, load_settings(served, {"db": address})).open()
            engine.store.close()

    def _play(self) -> dict[str, str]:
        for part in self.folder.glob(f"{self._seed.name}*"):
            part.unlink()
        with server_on(self.folder, str(self._seed)) as server:
            tokens = {name: server.add_user(name, *roles) for name, roles in ROLES.items()}
            office = Office(server.port, tokens)
            office.keep_registers()
            office.work()
            server.stop()
        return tokens
