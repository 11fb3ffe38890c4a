"""A throwaway PostgreSQL cluster on loopback.

with Cluster() as cluster:
    url = cluster.create_database()
    cluster.restart()
"""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


def binaries():
    """The folder of PostgreSQL's server programs, or None. Debian keeps them off PATH."""
    if found := shutil.which("pg_ctl"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")
    return max((p.parent for p in installed), key=lambda p: float(p.parent.name), default=None)


class Cluster:
    """With `durable` off nothing is synced to disk, which is enough unless the machine fails."""

    def __init__(self, durable=False):
        self.durable = durable
        self.password = secrets.token_hex(12)
        self._numbers = itertools.count(1)
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None

    def __enter__(self):
        # Not under pytest's tmp_path, which no other user may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="stepsign-postgres-"))
        try:
            self._initialise()
            self.start()
        except BaseException:
            shutil.rmtree(self._folder)
            raise
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        """Returns once connections are accepted, always on the same port."""
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, name):
        return f"postgresql://stepsign:{self.password}@127.0.0.1:{self.port}/{name}"

    def create_database(self, options=""):
        """The address of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def execute(self, sql):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql)

    def _initialise(self):
        (self._folder / "password").write_text(self.password)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        login = ["--username=stepsign", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                f"unix_socket_directories = ''\nfsync = {self.durable}\n"
                f"full_page_writes = {self.durable}\n"
                "timezone = 'Asia/Taipei'\n"  # so that code which assumes UTC fails
            )

    def _run(self, program, *args):
        done = subprocess.run(
            [binaries() / program, "--pgdata=data", *args],
            cwd=self._folder,
            user=self._user,
            capture_output=True,
            text=True,
        )
        log = self._folder / "log"
        assert done.returncode == 0, done.stderr + (log.read_text()[-2000:] if log.exists() else "")
