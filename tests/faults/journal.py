"""What the simulated carrier saw, which no server can take back."""

from collections import Counter, namedtuple
from threading import Lock

Line = namedtuple("Line", "server order name key phase")


class Journal:
    def __init__(self, folder):
        self._path = folder / "journal"
        self._path.touch()
        self._lines, self._unfinished, self._offset = [], Counter(), 0
        self._lock = Lock()
        self.killed = set()  # the names of servers

    def lines(self):
        with self._lock:
            self._read()
            return list(self._lines)

    def find(self, order, name):
        return [line for line in self.lines() if (line.order, line.name) == (order, name)]

    def unfinished(self):
        with self._lock:
            self._read()
            return list(self._unfinished.elements())

    def under_way(self, order=None):
        alive = (line for line in self.unfinished() if line.server not in self.killed)
        return [line for line in alive if order in (None, line.order)]

    def _read(self):
        with self._path.open("rb") as file:
            file.seek(self._offset)
            *whole, _ = file.read().decode().split("\n")
        for text in whole:
            self._offset += len(text) + 1
            server, order, *rest = text.split()
            self._lines.append(line := Line(server, int(order), *rest))
            if line.phase == "began":
                self._unfinished += {line: 1}
            elif line.phase == "ended":
                self._unfinished -= {line._replace(phase="began"): 1}
