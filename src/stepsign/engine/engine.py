"""All that a protocol or a page is given. `app.py` puts it together."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stepsign.auth.authenticator import Authenticator
from stepsign.auth.oauth.assistants import Assistants
from stepsign.auth.passkeys import Passkeys
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.engine.agents.queue import Queue
from stepsign.engine.change_feed import ChangeFeed
from stepsign.engine.commands import Commands
from stepsign.engine.events import Events
from stepsign.engine.jobs.documents import Documents
from stepsign.engine.letters.links import Links
from stepsign.engine.people import People
from stepsign.engine.queries import Queries
from stepsign.engine.record_import import RecordImport
from stepsign.engine.webhooks import Webhooks
from stepsign.settings.model import Settings


@dataclass(frozen=True, eq=False)
class Engine:
    settings: Settings
    processes: dict[str, ConfiguredProcess]
    clock: Callable[[], datetime]
    key: Ed25519PrivateKey
    mcp_key: bytes  # seals a form that waits at an MCP client
    auth: Authenticator
    assistants: Assistants
    commands: Commands
    queries: Queries
    queue: Queue
    documents: Documents
    links: Links
    events: Events
    people: People
    passkeys: Passkeys
    imports: RecordImport
    webhooks: Webhooks
    feed: ChangeFeed
