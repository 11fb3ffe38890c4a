"""The short form of `make faults`. The run itself asserts what must hold."""

import pytest

from tests.faults.run import fault_run

pytestmark = pytest.mark.more


def test_one_server_on_sqlite_survives_kills(tmp_path):
    counts = fault_run(tmp_path, orders=4, kills=2, seed=1)
    assert (counts["kills"], counts["charges made"]) == (2, 3)


def test_two_replicas_survive_kills_and_a_crash_of_postgres(tmp_path, cluster):
    counts = fault_run(tmp_path, orders=4, kills=2, seed=1, cluster=cluster, crashes=1)
    assert (counts["kills"], counts["charges made"]) == (2, 3)
