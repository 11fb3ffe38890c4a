import re
import subprocess
import sys

SOURCE = """
from pydantic import BaseModel
from stepsign import Case, Process, Signer

class Asked(BaseModel):
    days: int

leave = Process("leave")
request = leave.ask("request", Asked, signers=[Signer("hr", when=lambda c, a: a.days > 5)])
leave.ask("misspelt", Asked, signers=[Signer("hr", when=lambda c, a: a.dys > 5)])  # wrong
cover = leave.when(lambda case: case[request].days > 5).ask("cover", Asked)

@leave.auto("total")
def total(case: Case) -> Asked:
    print(case[request].dys)  # wrong
    print(case[cover].days)  # wrong
    covered = case[cover]
    return Asked(days=case[request].days + (covered.days if covered else 0))

leave.ask("early", Asked, show=[last])  # wrong
last = leave.ask("last", Asked)

class Other(BaseModel): ...
def count(case: Case) -> Asked: return Asked(days=case[later].days)
def other(case: Case, answer: Asked) -> Other: return Other()

later = leave.step("later", Asked)
maybe = leave.when(lambda case: case[later].days > 5).step("maybe", Asked)
leave.auto(later)(count)
leave.auto(maybe)(count)
leave.compute(later)(other)  # wrong
leave.when(lambda case: case[maybe].days > 5)  # wrong
"""


def test_mypy_finds_a_misspelt_field_a_later_step_and_an_unchecked_optional_one(tmp_path):
    (tmp_path / "leave.py").write_text(SOURCE)
    # The server's libraries take mypy a long time, and no handle's type depends on them.
    skipped = (
        "sqlalchemy.*,alembic.*,a2a.*,mcp.*,starlette.*,httpx.*,stepsign.app,stepsign.engine.*"
    )
    (tmp_path / "mypy.ini").write_text(f"[mypy]\n[mypy-{skipped}]\nfollow_imports = skip\n")
    command = [sys.executable, "-m", "mypy", "--strict", "leave.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    found = {int(line) for line in re.findall(r"^leave.py:(\d+): error", report, re.MULTILINE)}
    wrong = {n for n, line in enumerate(SOURCE.splitlines(), 1) if line.endswith("# wrong")}
    assert found == wrong, report
