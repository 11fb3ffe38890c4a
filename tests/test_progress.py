import sys

import pytest

from stepsign.progress import with_progress


@pytest.mark.parametrize(
    ("terminal", "total", "shown"), [(True, 500, True), (True, 5, False), (False, 500, False)]
)
def test_long_work_has_a_bar_on_a_terminal_alone(capsys, monkeypatch, terminal, total, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    for number in with_progress(range(total), total, "Verifying"):
        print(number)
    printed, bar = capsys.readouterr()
    assert printed.split() == [str(number) for number in range(total)]
    assert ("Verifying" in bar) == shown
