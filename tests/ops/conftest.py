import uuid
from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.auth.accounts import add_caller
from tests.protocols.a2a.trip import trip
from tests.protocols.a2a.wire import Wire


class Site:
    def __init__(self, app, http):
        self.http = http
        self.engine, _ = app.open()

    def token(self, kind, *roles, name=None):
        with self.engine.store.writing() as connection:
            name = name or uuid.uuid4().hex
            return add_caller(connection, name, kind, roles, self.engine.clock())

    def agent(self, *roles, binding="1.0"):
        return Wire(self.http, self.token("agent", *roles), binding)


@pytest.fixture
def serve(db):
    """Starts the app in this process, with the given settings."""
    with ExitStack() as stack:

        def start(process=trip, **settings):
            app = create_app(process, db=db, **settings)
            client = TestClient(app, "http://localhost", follow_redirects=False)
            return Site(app, stack.enter_context(client))

        yield start
