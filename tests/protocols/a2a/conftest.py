import uuid

import pytest
from starlette.testclient import TestClient

from stepsign import Process, create_app
from stepsign.auth.accounts import add_caller
from tests.protocols.a2a.trip import Trip, trip
from tests.protocols.a2a.wire import Wire


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    other = Process("other")
    other.ask("request", Trip)
    return create_app(trip, other, db=tmp_path_factory.mktemp("a2a") / "test.db")


@pytest.fixture(scope="session")
def http(app):
    with TestClient(app) as client:
        yield client


@pytest.fixture
def token(app, http):
    """Adds a caller, and gives its token."""
    engine, _ = app.open()

    def add(kind, *roles):
        with engine.store.writing() as connection:
            return add_caller(connection, uuid.uuid4().hex, kind, roles, engine.clock())

    return add


@pytest.fixture(params=["1.0", "0.3", "rest"])
def agent(request, http, token):
    return Wire(http, token("agent", "clerk"), request.param)
