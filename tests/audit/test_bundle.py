import json

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stepsign.audit.bundle import bundle_problems, read_bundle
from stepsign.store.identity.secrets import public_hex


def test_a_bundle_verifies_until_it_is_changed(office, stepsign, db, tmp_path):
    path = tmp_path / "case.json"
    export = ("audit", "export", office.done[:8], "--out", path, "--db", db)
    assert stepsign(*export)[0] == 0
    assert "File exists" in stepsign(*export)[1]
    key, text = stepsign("audit", "key", "--db", db)[1], path.read_text()

    def verify(content, *more):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return stepsign("audit", "verify", "--bundle", path, *more)

    assert verify(text, "--key", key)[0] == 0
    assert verify(json.dumps(json.loads(text), sort_keys=True).encode("utf-16"))[0] == 0
    assert "Anyone can make a key" in verify(text)[1]
    for (code, said), cause in [
        (verify(text, "--key", "a" * 64), "another key"),
        (verify(text, "--key", ""), "64 hex digits"),
        (verify(text.replace("Bolt", "Gold")), "signature does not match"),
        (verify(text.replace("{", '{"note": "paid",', 1)), "note"),
        (verify(text.replace("{", '{"files": {},', 1)), "twice"),
        (verify(text.replace("Bolt", "\\ud800")), "--bundle"),
        (verify(text[:200]), "not valid JSON"),
        (verify("[" * 100_000), "not valid JSON"),
    ]:
        assert code == 1
        assert cause in said


def test_a_signature_does_not_excuse_the_content(office, stepsign, db):
    bundle = read_bundle(stepsign("audit", "export", office.done, "--db", db)[1].encode())
    key = Ed25519PrivateKey.generate()

    def faults(**changes):
        forged = bundle.model_copy(update={"public_key": public_hex(key), **changes})
        forged.signature = key.sign(forged.signed_bytes()).hex()
        return bundle_problems(forged, None)

    assert "missing or altered" in faults(files={})[0]
    assert "out of place" in faults(ledger=bundle.ledger[1:])[0]


def test_an_altered_case_is_not_exported(office, stepsign, db):
    office.alter("DELETE FROM signatures")
    assert "has faults" in stepsign("audit", "export", office.done, "--db", db)[1]
