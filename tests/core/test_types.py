import re
import subprocess
import sys

from tests.paths import ROOT

SOURCE = """
from pydantic import BaseModel
from stepsign import Case, Process, Register, Signer
from stepsign.processes.procurement import procurement, steps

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

class Team(BaseModel):
    name: str
    spells: list[Asked]

team = leave.ask("team", Team, signers=[Signer("hr", person=lambda case, team: team.name)])
leave.ask("a", Team, signers=[Signer("hr", person=lambda case, team: team.spells)])  # wrong
leave.ask("b", Team, role="hr", person=lambda case: case[request].days)  # wrong
leave.ask("c", Team, trigger="robot")  # wrong
leave.wait("d", until=lambda case: case.today)
leave.wait("e", until=lambda case: case[request].days)  # wrong
leave.event("f", Team, role="hr", key=lambda case: case[team].nme)  # wrong
leave.schedule("0 9 1 * *", answer=lambda today: Asked(days=today.day))
leave.schedule("0 9 2 * *", answer=lambda today: today.day)  # wrong
leave.for_each(lambda case: case[request].days)  # wrong
with leave.for_each(lambda case: case[team].spells) as spell:
    leave.when(lambda case: case[spell].days > 5)
    leave.when(lambda case: case[spell].dys > 5)  # wrong

bought = leave.call("g", procurement, answer=lambda case: case[team])
leave.call("h", procurement, answer=lambda case: case[team].name)  # wrong
procurement.derive("mine", drop=[steps.meeting, "s06_chase"], forms={steps.requisition: Team})
teams = Register("teams", Team, key="name", role="hr")

def read(case: Case) -> None:
    print(case[bought][steps.report].spent)
    print(case[bought][steps.report].spnt)  # wrong
    print(case.record(teams, "A").name)  # wrong
    if found := case.record(teams, "A"):
        print(found.name)
        print(found.nme)  # wrong
"""


def test_mypy_finds_each_likely_mistake_and_none_in_the_examples(tmp_path):
    (tmp_path / "leave.py").write_text(SOURCE)
    # The server's libraries take mypy a long time, and no handle's type depends on them.
    skipped = (
        "sqlalchemy.*,alembic.*,a2a.*,mcp.*,starlette.*,httpx.*,stepsign.app,stepsign.engine.*"
    )
    (tmp_path / "mypy.ini").write_text(f"[mypy]\n[mypy-{skipped}]\nfollow_imports = skip\n")
    examples = [ROOT / f"examples/{name}.py" for name in ("refunds", "onboarding", "stock_check")]
    command = [sys.executable, "-m", "mypy", "--strict", "leave.py", *examples]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    found = {int(line) for line in re.findall(r"^leave.py:(\d+): error", report, re.MULTILINE)}
    wrong = {n for n, line in enumerate(SOURCE.splitlines(), 1) if line.endswith("# wrong")}
    assert found == wrong, report
    assert not re.search(r"examples.*: error", report), report
