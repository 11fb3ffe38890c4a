import pytest
from pydantic import BaseModel
from typer.testing import CliRunner

from stepsign import Process, Signer
from stepsign.cli.identity.accounts import agent, user
from stepsign.testing import Harness
from tests.web.site import running


class Note(BaseModel):
    text: str


@pytest.mark.parametrize("group", [user, agent])
def test_a_mistyped_role_is_warned_of_and_given(db, group):
    def run(*args):
        result = CliRunner().invoke(group, [*args, "--db", db])
        assert result.exit_code == 0
        return result

    added = run("add", "a", "--role", "manger")
    assert added.stderr == "Warning: no process has the role manger. The nearest is manager.\n"
    assert len(added.stdout.split()) == 1 and run("roles", "a").stdout == "manger\n"
    assert "is procurement:buyer." in run("roles", "a", "--role", "procurment:buyer").stderr
    assert "role dean" in run("roles", "a", "--role", "dean").stderr

    school = Process("school")
    school.ask("wish", Note)
    school.ask("plan", Note, role="teacher", signers=[Signer("dean")])
    with Harness(school, db=db):
        known = "dean,school:teacher,Finance,admin,expense:auditor"
        assert run("roles", "a", "--role", known).stderr == ""


def test_a_mistyped_role_in_the_settings_is_warned_of_at_the_start(db, caplog):
    school = Process("school")
    school.ask("plan", Note, signers=[Signer("dean")])
    login = {"issuer": "https://id.example.com", "client_id": "stepsign"}
    login["roles"] = {"signing": ["Dean", "admin"], "Deans": "school:daen"}
    hook = {"url": "https://agent.example.com", "secret": "A" * 32}
    with running(school, db=db, login=login, step_webhooks={"school:dean": hook, "Dean": hook}):
        assert caplog.messages == [
            "login.roles: no process has the role school:daen. The nearest is school:dean.",
            "step_webhooks: no process has the role Dean. The nearest is dean.",
        ]
