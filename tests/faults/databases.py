"""The databases of a fault run, each on a disk that can be filled."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from unittest.mock import patch

import psycopg

from tests.postgres import Cluster, with_hosts

STANDBY_AWAY_SECONDS = 2


@contextmanager
def small_disk():
    """A tmpfs of 1 GB. Only root may mount one."""
    with tempfile.TemporaryDirectory(prefix="stepsign-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", folder]
        subprocess.run(mount, check=True, capture_output=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@cache
def can_mount():
    with suppress(OSError, subprocess.CalledProcessError), small_disk():
        return True
    return False


@contextmanager
def filled(disk):
    assert disk.is_mount(), "Only a disk of the run's own may be filled."
    with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(2**20))
    try:
        assert os.statvfs(disk).f_bavail < 256
        yield
    finally:
        (disk / "filler").unlink()


def _disk():
    return small_disk() if can_mount() else tempfile.TemporaryDirectory()


class Sqlite(ExitStack):
    replicas = 1

    def __enter__(self):
        self._disk = Path(self.enter_context(_disk()))
        self.url = str(self._disk / "stepsign.db")
        return self

    def full_disk(self):
        return filled(self._disk)


class Postgres(ExitStack):
    """A primary, and a standby that streams from it. The URL names both."""

    replicas = 2

    def __init__(self, synchronous=True):
        super().__init__()
        self._synchronous = synchronous

    def __enter__(self):
        with ExitStack() as stack:
            disks = [Path(stack.enter_context(_disk())) for _ in range(2)]
            for disk in disks:
                disk.chmod(0o755)
            with patch.object(tempfile, "tempdir", str(disks[0])):
                self._primary = stack.enter_context(Cluster(durable=True))
            with patch.object(tempfile, "tempdir", str(disks[1])):
                self._standby = self._primary.standby(self._synchronous)
            self._disks = {self._primary: disks[0], self._standby: disks[1]}
            self._keep_log()
            self.url = with_hosts(self._primary.create_database(), self._primary, self._standby)
            self.push(stack.pop_all())
        return self

    @contextmanager
    def crashed(self):
        self._primary.stop("immediate")
        yield
        self._primary.start()

    @contextmanager
    def frozen(self):
        self._primary.freeze()
        yield
        self._primary.thaw()

    @contextmanager
    def failed_over(self):
        """The standby misses the primary's last moments. The primary's data is then thrown away."""
        self._standby.stop("immediate")
        time.sleep(STANDBY_AWAY_SECONDS)
        self._primary.stop("immediate")
        self._standby.start()
        yield
        self._standby.promote()
        self._primary, self._standby = self._standby, self._primary
        self._standby.follow(self._primary, self._synchronous)
        self._keep_log()

    @contextmanager
    def full_disk(self):
        with filled(self._disks[self._primary]):
            yield
        try:
            self._primary.execute("SELECT 1")
        except psycopg.OperationalError:  # with no room for its log, PostgreSQL ends itself
            with suppress(AssertionError):
                self._primary.stop("immediate")
            self._primary.start()

    def _keep_log(self):
        """So that the standby can catch up after it was away."""
        self._primary.execute("ALTER SYSTEM SET wal_keep_size = '64MB'")
        self._primary.execute("SELECT pg_reload_conf()")
