import subprocess

import pytest

from tests.servers import STEPSIGN, clean_environment


@pytest.mark.more
@pytest.mark.parametrize(("name", "figure"), [("vendors", "7326.40 USD"), ("month", "359310.00")])
def test_a_demo_that_mails_plays_to_its_end(tmp_path, name, figure):
    done = subprocess.run(
        [*STEPSIGN, "demo", name, "--unattended"],
        cwd=tmp_path,
        env=clean_environment() | {"TMPDIR": str(tmp_path), "COLUMNS": "100"},
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert figure in done.stdout and "The order is confirmed." in done.stdout
    assert not list(tmp_path.iterdir())
