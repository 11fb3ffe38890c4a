"""The short form of `make faults`. The run itself asserts what must hold."""

import pytest

from tests import postgres
from tests.faults.databases import Postgres, Sqlite
from tests.faults.run import fault_run

pytestmark = pytest.mark.more


def test_one_server_on_sqlite_survives_kills(tmp_path):
    with Sqlite() as database:
        counts = fault_run(tmp_path, database, orders=4, kills=2, seed=1)
    assert (counts["kills"], counts["charges made"]) == (2, 3)


@pytest.mark.skipif(not postgres.binaries(), reason="PostgreSQL is not installed.")
def test_two_replicas_survive_kills_a_crash_and_a_promotion(tmp_path):
    with Postgres() as database:
        outages = ["crash", "promotion"]
        counts = fault_run(tmp_path, database, orders=5, kills=5, seed=1, outages=outages)
    assert (counts["kills"], counts["charges made"]) == (5, 3)
    assert counts["cancelled during the hold"] == 2
