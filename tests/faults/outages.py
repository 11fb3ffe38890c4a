"""The faults that the servers must outlive. No server is killed during one."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.faults.client import is_retryable, patiently

ANSWER_SECONDS = 30
FROZEN_SECONDS = 35
FULL_SECONDS = 5
JUMP_SECONDS, SKEW_SECONDS, STEP_BACK_SECONDS = 3_600, 4, 10


class Probe:
    """Tries a write on each replica: a wrong answer, which the ledger of its case keeps."""

    def __init__(self, client, urls):
        self._client, self._urls = client, urls
        self.case_id = client.send(None, {"step": "load", "order": -1, "slow": False}).case_id
        self.slowest = 0  # of the answers that said to try again, in seconds

    def until(self, taken):
        """Returns once each replica has taken a write, or else has refused one."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda url: self._until(url, taken), self._urls))

    def _until(self, url, taken):
        for _ in patiently(f"{url} to {'take' if taken else 'refuse'} a write", pause=0.05):
            began, wrong = time.monotonic(), {"step": "hold", "proceed": secrets.token_hex(3_000)}
            response = self._client.send_once(url, self.case_id, wrong)
            if refused := is_retryable(response):
                self.slowest = max(self.slowest, time.monotonic() - began)
                assert self.slowest <= ANSWER_SECONDS, f"{url} took {self.slowest:.0f} s to refuse."
            else:
                assert "result" in response.json(), response.text
            if refused != taken:
                return


class Outages:
    def __init__(self, database, replicas, probe):
        self._database, self._replicas, self._probe = database, replicas, probe
        self.slowest_recovery = 0

    def crash(self):
        self._outage(self._database.crashed())

    def promotion(self):
        self._outage(self._database.failed_over())

    def freeze(self):
        self._outage(self._database.frozen(), FROZEN_SECONDS)

    def full_disk(self):
        self._outage(self._database.full_disk(), FULL_SECONDS)

    def clock_jump(self):
        """One replica after the other jumps ahead, past every lease. Then all step back."""
        for replica in self._replicas:
            replica.move_clock(JUMP_SECONDS)
            time.sleep(SKEW_SECONDS)
        for replica in self._replicas:
            replica.move_clock(-STEP_BACK_SECONDS)
        self._probe.until(taken=True)

    def _outage(self, fault, seconds=0):
        with fault:
            began = time.monotonic()
            self._probe.until(taken=False)
            time.sleep(max(0, began + seconds - time.monotonic()))
        ended = time.monotonic()
        self._probe.until(taken=True)
        self.slowest_recovery = max(self.slowest_recovery, time.monotonic() - ended)


@contextmanager
def slow_holds_waiting(folder):
    (folder / "outage").touch()
    yield
    (folder / "outage").unlink()
