import pytest


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("stepsign.network.node.REPLY_SECONDS", 1.0)
