import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def toolbox():
    return {"command": sys.executable, "args": [str(Path(__file__).with_name("toolbox.py"))]}
