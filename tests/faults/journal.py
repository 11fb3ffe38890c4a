"""What the simulated carrier saw, which no server can take back."""

from collections import Counter, namedtuple

Line = namedtuple("Line", "pid order name key phase")


class Journal:
    def __init__(self, folder):
        self._path = folder / "journal"
        self._path.touch()
        self.killed = set()  # process ids

    def lines(self):
        whole = self._path.read_text().split("\n")[:-1]
        rows = map(str.split, whole)
        return [Line(int(pid), int(order), *rest) for pid, order, *rest in rows]

    def find(self, order, name):
        return [line for line in self.lines() if (line.order, line.name) == (order, name)]

    def unfinished(self):
        lines = self.lines()
        began = Counter(line for line in lines if line.phase == "began")
        ended = Counter(line._replace(phase="began") for line in lines if line.phase == "ended")
        return list((began - ended).elements())

    def under_way(self):
        return [line for line in self.unfinished() if line.pid not in self.killed]
