import os
import re
import subprocess

import pytest

from tests.servers import STEPSIGN, clean_environment


@pytest.mark.more
def test_discovery_a_signed_call_and_a_quotation_and_nothing_left(tmp_path):
    done = subprocess.run(
        [*STEPSIGN, "demo", "network", "--unattended"],
        cwd=tmp_path,
        env=clean_environment() | {"TMPDIR": str(tmp_path), "COLUMNS": "100"},
        capture_output=True,
        encoding="utf-8",
    )
    print(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    [trusted] = re.findall(r"Trusted: (did:key:\w+)", done.stdout)
    [stranger] = re.findall(r"Not trusted: (did:key:\w+)", done.stdout)
    assert trusted != stranger
    at_sales, at_quote = re.findall(r"read from (?:sales|quote) +(\S+)", done.stdout)
    assert at_sales == at_quote
    assert "HTTP 401" in done.stdout and "7326.40 USD" in done.stdout
    programs = set(re.findall(r"process (\d+)", done.stdout))
    assert len(programs) == 4
    for program in programs:
        with pytest.raises(ProcessLookupError):
            os.getpgid(int(program))
    assert not list(tmp_path.iterdir())
