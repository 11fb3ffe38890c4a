import time

import pytest

from stepsign.core.errors import StepsignError
from stepsign.protocols.anp.dht import storage as storage_module
from stepsign.protocols.anp.dht.protocol import may_refer
from stepsign.protocols.anp.dht.records import key_of
from stepsign.protocols.anp.dht.storage import RecordStorage
from stepsign.settings.model import load_settings
from tests.protocols.anp.dht.nodes import Publisher, bad_records

KEY = key_of("quote")


def test_a_renewal_replaces_a_record_and_a_replay_does_not_bring_it_back():
    storage, agent = RecordStorage(), Publisher()
    old, moved = agent.record(), agent.record(endpoint="http://127.0.0.1:2/", lasts=700)
    assert [storage.put(KEY, raw) for raw in (old, moved, old)] == [True, True, False]
    assert storage.under(KEY) == [moved]


def test_bad_records_are_not_stored():
    storage = RecordStorage()
    assert [name for name, raw in bad_records().items() if storage.put(KEY, raw)] == []


@pytest.mark.parametrize("limit", ["MAX_PER_KEY", "MAX_RECORDS"])
def test_a_full_shelf_takes_renewals_and_has_room_once_records_expire(monkeypatch, limit):
    monkeypatch.setattr(storage_module, limit, 2)
    now = time.time()
    storage, (a, b, c) = RecordStorage(lambda: now), (Publisher() for _ in range(3))
    taken = [
        storage.put(KEY, raw) for raw in (a.record(), b.record(), c.record(), a.record(lasts=900))
    ]
    assert taken == [True, True, False, True]
    now += 700
    assert len(storage.under(KEY)) == 1
    assert storage.put(KEY, c.record(lasts=900))


def test_only_its_holder_writes_under_a_did():
    storage, holder = RecordStorage(), Publisher()
    key = key_of("quote", holder.did)
    assert not storage.put(key, Publisher().record())
    assert storage.put(key, holder.record())


@pytest.mark.parametrize(
    ("referrer", "host", "allowed"),
    [
        ("127.0.0.1", "127.0.0.1", True),
        ("10.0.0.1", "192.168.0.2", True),
        ("10.0.0.1", "127.0.0.1", False),
        ("10.0.0.1", "169.254.0.1", False),
        ("10.0.0.1", "0.0.0.0", False),
        ("10.0.0.1", "224.0.0.1", False),
        ("10.0.0.1", "localhost", False),
        ("11.0.0.1", "10.0.0.1", False),
        ("11.0.0.1", "11.0.0.2", True),
        ("2a00::1", "::ffff:127.0.0.1", False),
    ],
)
def test_whom_a_node_may_refer_us_to(referrer, host, allowed):
    """A pure function: nothing is sent."""
    assert may_refer(referrer, [bytes(20), host, 8468]) is allowed


@pytest.mark.parametrize(
    ("network", "said"),
    [
        ({"publish": True}, "publish needs bind"),
        ({"bind": "8468"}, "network.bind.*HOST:PORT"),
        ({"bind": "localhost:8468"}, "network.bind.*IP address"),
        ({"bootstrap": "127.0.0.1:0"}, "network.bootstrap.*not 0"),
        ({"bootstrap": ["127.0.0.1:70000"]}, "network.bootstrap.*HOST:PORT"),
    ],
)
def test_a_bad_setting_is_named(network, said):
    with pytest.raises(StepsignError, match=said):
        load_settings([], {"network": network}, ambient=False)
