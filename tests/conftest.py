import gc
import os
from contextlib import closing

import pytest
from hypothesis import settings
from sqlalchemy import inspect

from stepsign.server import GC_THRESHOLDS
from stepsign.store.backends.prepared import driver
from stepsign.store.database import Store
from stepsign.store.upgrade import migrate
from tests import forks, postgres, servers
from tests.paths import ROOT, SHARED

pytest_plugins = ["tests.web.browser"]

# Tests in these folders that use `db` run on both databases.
ON_BOTH = {"audit", "engine", "store", "upgrade"}
# In these, a PostgreSQL database comes with its system tables: migrating is slow.
ALREADY_MIGRATED = {"audit", "engine"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def no_ambient_settings(tmp_path_factory):
    """A developer's own variables and stepsign.toml must not reach the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.copy():
            if name.startswith("STEPSIGN_") or name in ("HOST", "PORT"):
                patch.delenv(name)
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(autouse=True, scope="session")
def forked_commands(no_ambient_settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(servers, "spawn", forks.Fork)
        yield


@pytest.fixture(scope="session")
def system_tables(tmp_path_factory):
    """What the migrations make of an empty SQLite database, as SQL statements."""
    path = tmp_path_factory.mktemp("migrated") / "test.db"
    with closing(Store(str(path))) as store, store.writing() as connection:
        migrate.upgrade(connection)
        return list(driver(connection).iterdump())[1:-1]  # less BEGIN and COMMIT


@pytest.fixture(autouse=True)
def quick_migrations(request, system_tables, monkeypatch):
    """Alembic is slow, so outside tests/store a new SQLite database just gets its outcome."""
    real = migrate.upgrade

    def upgrade(connection):
        if connection.dialect.name != "sqlite" or inspect(connection).get_table_names():
            real(connection)
        else:
            for statement in system_tables:
                driver(connection).execute(statement)

    if not request.path.is_relative_to(ROOT / "tests/store"):
        monkeypatch.setattr(migrate, "upgrade", upgrade)


def pytest_collection_finish():
    """As in the server: searching every imported library for garbage slows each test."""
    gc.freeze()
    gc.set_threshold(*GC_THRESHOLDS)


def pytest_collection_modifyitems(items):
    for item in items:
        for mark in item.iter_markers("shared"):
            if not (SHARED / mark.args[0]).exists():
                item.add_marker(pytest.mark.skip(f"../shared/{mark.args[0]} is not here."))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    excused = item.get_closest_marker("shared") and not SHARED.is_dir()
    return report if excused else fail_skip_in_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


def fail_skip_in_ci(report):
    """CI installs all that the tests need, so a skip there would hide a fault."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip. {report.longrepr[2]}"
    return report


def pytest_generate_tests(metafunc):
    if "db" in metafunc.fixturenames and metafunc.definition.path.parent.name in ON_BOTH:
        metafunc.parametrize("db", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(scope="session")
def cluster():
    """One PostgreSQL server for each test process."""
    if not postgres.binaries():
        pytest.skip("PostgreSQL is not installed.")
    with postgres.Cluster() as running:
        yield running


@pytest.fixture(scope="session")
def migrated(cluster):
    """The name of a PostgreSQL database that has the system tables alone."""
    url = cluster.create_database()
    with closing(Store(url)) as store, store.writing() as connection:
        migrate.upgrade(connection)
    return url.rpartition("/")[2]


@pytest.fixture
def postgres_db(request, cluster):
    """The address of a PostgreSQL database with nothing in it."""
    copied = request.path.parent.name in ALREADY_MIGRATED
    template = request.getfixturevalue("migrated") if copied else "template1"
    url = cluster.create_database(f"TEMPLATE {template}")
    yield url
    cluster.drop_database(url)


@pytest.fixture
def db(request, tmp_path):
    """The address of an empty database."""
    if getattr(request, "param", None) == "postgres":
        return request.getfixturevalue("postgres_db")
    return str(tmp_path / "test.db")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
