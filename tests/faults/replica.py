"""A server that starts in a fraction of a second, and whose clock can be set."""

from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

from stepsign import server
from tests.forks import Fork
from tests.scenario import ENVIRONMENT
from tests.servers import Server

SERVE = ("procurement", Path(__file__).with_name("freight.py"), "--lease-seconds", 2)


class Replica(Server):
    def __init__(self, folder, name, db):
        super().__init__(folder, *SERVE, db=db, env=ENVIRONMENT)
        self._clock, self._history = folder / f"{name}.clock", folder / f"{name}.log"
        self._names = (f"{name}.{start}" for start in count(1))  # process ids come round again
        self.ahead = 0
        self.move_clock(0)

    def move_clock(self, seconds):
        """Takes effect at once, and lasts through restarts."""
        self.ahead += seconds
        written = self._clock.with_suffix(".new")
        written.write_text(str(self.ahead))
        written.replace(self._clock)

    def start(self):
        self.name = self.env["SERVER"] = next(self._names)
        super().start()

    def kill(self):
        super().kill()
        with self._history.open("a", encoding="utf-8") as history:
            history.write(self.output)

    def _spawn(self, *how):
        return Fork(*how, setup=partial(_use_clock, self._clock))


def _use_clock(path):
    def clock():
        return datetime.now(UTC) + timedelta(seconds=int(path.read_text()))

    server.App = partial(server.App, clock=clock)
