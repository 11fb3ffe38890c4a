"""A throwaway PostgreSQL cluster on loopback.

with Cluster() as cluster:
    url = cluster.create_database()
    cluster.restart()

    standby = cluster.standby(synchronous=True)
    both = with_hosts(url, cluster, standby)
    cluster.stop("immediate")
    standby.promote()
    cluster.follow(standby, synchronous=True)
"""

import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

# PostgreSQL refuses to run as root.
USER = "postgres" if os.geteuid() == 0 else None
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def binaries():
    """The folder of PostgreSQL's server programs, or None. Debian keeps them off PATH."""
    if found := shutil.which("pg_ctl"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")
    return max((p.parent for p in installed), key=lambda p: float(p.parent.name), default=None)


def with_hosts(url, *clusters):
    """The address of the same database on whichever of these clusters is the primary."""
    hosts = ",".join(f"127.0.0.1:{cluster.port}" for cluster in clusters)
    return f"{url.rpartition('@')[0]}@{hosts}/{url.rpartition('/')[2]}"


class Cluster:
    """With `durable` off nothing is synced to disk, which is enough unless the machine fails."""

    def __init__(self, durable=False):
        self.durable = durable
        self.password = secrets.token_hex(12)
        self._numbers = itertools.count(1)
        self._standbys = []
        self._frozen = []

    def __enter__(self):
        self._folder, self.port = _new_folder(), _free_port()
        try:
            self._initialise()
            self.start()
        except BaseException:
            shutil.rmtree(self._folder)
            raise
        return self

    def __exit__(self, *_):
        for standby in self._standbys:
            standby.__exit__()
        self._discard_data()
        shutil.rmtree(self._folder)

    @property
    def log(self):
        return self._folder / "log"

    def start(self):
        """Returns once connections are accepted, always on the same port."""
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash: the next start recovers from the write-ahead log."""
        self.thaw()
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def freeze(self):
        """Sockets stay open and nothing answers, as when the disk or the machine stalls."""
        postmaster = int((self._folder / "data/postmaster.pid").read_text().split()[0])
        os.kill(postmaster, signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(postmaster)], capture_output=True).stdout
        self._frozen = [postmaster, *map(int, children.split())]
        _signal(self._frozen, signal.SIGSTOP)

    def thaw(self):
        _signal(self._frozen, signal.SIGCONT)
        self._frozen = []

    def standby(self, synchronous=False):
        """A running cluster that streams from this one, and is removed with it."""
        standby = Cluster(self.durable)
        standby.password, standby._numbers = self.password, self._numbers
        standby._folder, standby.port = _new_folder(), _free_port()
        self._standbys.append(standby)
        standby.follow(self, synchronous)
        return standby

    def follow(self, primary, synchronous=False):
        """Drop this cluster's data, and become a standby on the same port.

        If it is `synchronous`, the primary's commits wait for it.
        """
        self._discard_data()
        name = f"standby_{self.port}"
        source = f"{primary.url('postgres')}?application_name={name}"
        self._run("pg_basebackup", f"--dbname={source}", "--checkpoint=fast", "--no-sync")
        # In place of the primary's own, which may name a standby to wait for.
        (self._folder / "data/postgresql.auto.conf").write_text(
            f"port = {self.port}\nprimary_conninfo = '{source}'\n"
        )
        (self._folder / "data/standby.signal").touch()
        self.start()
        awaited, state = (name, "sync") if synchronous else ("", "async")
        primary.execute(f"ALTER SYSTEM SET synchronous_standby_names = '{awaited}'")
        primary.execute("SELECT pg_reload_conf()")
        streaming = (
            f"SELECT 1 FROM pg_stat_replication WHERE application_name = '{name}' "
            f"AND state = 'streaming' AND sync_state = '{state}'"
        )
        _wait_until(lambda: primary.execute(streaming))

    def promote(self):
        """Returns once this standby takes writes. It waits for no standby until one follows it."""
        self._run("pg_ctl", "promote", "--wait")

    @contextmanager
    def pgbouncer(self, url):
        """The address of the same database through PgBouncer, in transaction mode."""
        port = _free_port()
        (self._folder / "users.txt").write_text(f'"stepsign" "{self.password}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users.txt\npool_mode = transaction\n"
            "server_round_robin = 1\n"  # so that code which counts on its session fails
        )
        command = [PGBOUNCER, "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=self._folder, user=USER) as pooler:
            try:
                _wait_until(lambda: _accepts(port))
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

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
            result = connection.execute(sql)
            return result.fetchall() if result.description else None

    def _discard_data(self):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._folder / "data", ignore_errors=True)

    def _initialise(self):
        (self._folder / "password").write_text(self.password)
        login = ["--username=stepsign", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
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
            user=USER,
            capture_output=True,
            text=True,
        )
        log = self.log
        assert done.returncode == 0, done.stderr + (log.read_text()[-2000:] if log.exists() else "")


def _new_folder():
    """Not under pytest's tmp_path, which no other user may enter."""
    folder = Path(tempfile.mkdtemp(prefix="stepsign-postgres-"))
    if USER:
        shutil.chown(folder, USER)
    return folder


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def _signal(processes, number):
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


def _wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
