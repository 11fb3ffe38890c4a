import pytest


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("stepsign.protocols.anp.dht.node.REPLY_SECONDS", 1.0)
