"""The variables that Kubernetes sets for services named stepsign and stepsign-db."""

from stepsign.settings.model import load_settings


def test_service_variables_are_no_settings(monkeypatch, tmp_path, caplog):
    for service in ("STEPSIGN", "STEPSIGN_DB", "STEPSIGN_MODEL"):
        for name, value in {
            "PORT": "tcp://10.0.0.11:10002",
            "PORT_10002_TCP": "tcp://10.0.0.11:10002",
            "PORT_10002_TCP_ADDR": "10.0.0.11",
            "SERVICE_HOST": "10.0.0.11",
            "SERVICE_PORT_HTTP": "10002",
        }.items():
            monkeypatch.setenv(f"{service}_{name}", value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stepsign.toml").write_text("port = 8000")
    settings = load_settings([], {})
    assert (settings.host, settings.port, caplog.text) == ("127.0.0.1", 8000, "")
    monkeypatch.setenv("STEPSIGN_PORT", "9000")
    assert load_settings([], {}).port == 9000
