from pathlib import Path

import pytest
from base58 import b58encode
from typer.testing import CliRunner

from stepsign.auth.did import public_key_of
from stepsign.cli import app
from stepsign.core.errors import StepsignError


def run(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False).stdout.removesuffix("\n")


@pytest.fixture
def did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("note").write_bytes("鋼板\r\n".encode())
    return run("did", "new", "--key", "key")


def test_a_key_is_private_and_never_overwritten(did):
    before = Path("key").read_bytes()
    assert Path("key").stat().st_mode & 0o777 == 0o600
    with pytest.raises(StepsignError, match="exists"):
        run("did", "new", "--key", "key")
    assert Path("key").read_bytes() == before


def test_a_signature_holds_for_its_key_and_its_bytes_alone(did):
    signature = run("did", "sign", "--key", "key", "note")
    informal = f"did:anp:{b58encode(public_key_of(did).public_bytes_raw()).decode()}"
    for name in (did, informal, f" {did}\n"):
        assert "holds" in run("did", "verify", name, signature, "note")
    for wrong in (
        ("verify", run("did", "new", "--key", "other"), signature, "note"),
        ("verify", did, signature, "key"),
        ("verify", did, signature[4:], "note"),
        ("verify", did, "鋼", "note"),
        ("verify", did, signature, "absent"),
        ("sign", "--key", "note", "note"),
    ):
        with pytest.raises(StepsignError):
            run("did", *wrong)


def test_an_agent_with_a_did_gets_no_token(did):
    assert run("agent", "add", "supplier", "--did", did) == did
    assert "active" in (listed := run("agent", "list"))
    assert f"supplier signs as {did}" in listed
    run("agent", "revoke", "supplier")
    assert "revoked" in run("agent", "list")
    assert run("agent", "rotate", "supplier") == did
    assert run("did", "show", "--public-url", "https://Mill.test") == "did:wba:mill.test"
    assert run("did", "show", "--public-url", "https://127.0.0.1").startswith("did:key:z6Mk")
