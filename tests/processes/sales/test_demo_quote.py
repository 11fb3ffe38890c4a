import os
import re
import subprocess

import pytest

from tests.servers import STEPSIGN, clean_environment


@pytest.mark.more
def test_one_task_id_on_both_sides_and_nothing_left(tmp_path):
    mine = {"TMPDIR": str(tmp_path), "COLUMNS": "100", "STEPSIGN_LANGUAGE": "de"}
    done = subprocess.run(
        [*STEPSIGN, "demo", "quote", "--unattended"],
        cwd=tmp_path,
        env=clean_environment() | mine,
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, done.stderr) == (0, "")
    at_sales, at_quote = re.findall(r"read from (?:sales|quote) +(\S+)", done.stdout)
    assert at_sales == at_quote
    assert "Q-000001" in done.stdout and "7326.40 USD" in done.stdout
    assert "Sample prices" in done.stdout and "Sample ERP, with invented data" in done.stdout
    programs = set(re.findall(r"process (\d+)", done.stdout))
    assert len(programs) == 3
    for program in programs:
        with pytest.raises(ProcessLookupError):
            os.getpgid(int(program))
    assert not list(tmp_path.iterdir())
