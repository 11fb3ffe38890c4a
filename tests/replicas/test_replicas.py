"""Two real servers on one PostgreSQL database."""

import base64
import hashlib
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.end_to_end.current_client import connect
from tests.postgres import PGBOUNCER
from tests.protocols.a2a.wire import codes, events, part, results, state, unwrapped
from tests.scenario import ENVIRONMENT, play, steel_plate, vendor_site
from tests.servers import Server

NOTE = {"step": "note", "text": "Checked"}


class Replica(Server):
    """Called with the tokens of the first start: an agent's and its signer's."""

    def call(self, method, stream=False, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = self.bearer("agent") | {"A2A-Version": "1.0"}
        request = self.http.build_request("POST", "/agents/bills/a2a", json=body, headers=headers)
        return self.http.send(request, stream=stream)

    def send(self, message):
        reply = self.call("SendMessage", message=message).json()
        assert "error" not in reply, reply
        return unwrapped(reply)

    def get(self, path):
        return self.http.get(path, headers=self.bearer("owner")).raise_for_status()

    def sign(self, case_id):
        (held,) = self.get(f"/api/cases/{case_id}").json()["open"]
        verdict = {"step": held["step"]["name"], "digest": held["digest"], "decision": "approve"}
        path = f"/api/cases/{case_id}/signatures"
        self.http.post(path, json=verdict, headers=self.bearer("owner")).raise_for_status()

    def bearer(self, name):
        return {"Authorization": f"Bearer {self.tokens[name]}"}


def message(data, *parts, **fields):
    parts = [{"data": data}, *parts]
    return {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts} | fields


def bill(**fields):
    return message({"number": str(uuid.uuid4())}, **fields)


def first_tokens(printed):
    return dict(re.findall(r"^  (owner|agent) .* (\S+)$", printed, re.MULTILINE))


@contextmanager
def serving_bills(folder, db, tokens=None):
    """Its client waits as long as any call may take."""
    with (
        Replica(folder, Path(__file__).with_name("bills.py"), db=db) as replica,
        httpx.Client(base_url=replica.url, trust_env=False, timeout=30) as replica.http,
    ):
        replica.tokens = tokens or first_tokens(replica.output)
        yield replica


def race(replicas, messages):
    """Sends all at once, to each replica in turn."""
    with ThreadPoolExecutor(len(messages)) as threads:
        return list(threads.map(Replica.send, cycle(replicas), messages))


@pytest.fixture(scope="module")
def replicas(cluster, tmp_path_factory):
    """Started at the same moment, on an empty database."""
    db, served = cluster.create_database(), ("procurement", Path(__file__).with_name("bills.py"))
    pair = [Replica(tmp_path_factory.mktemp(n), *served, db=db, env=ENVIRONMENT) for n in "ab"]
    with ExitStack() as stack:
        with ThreadPoolExecutor() as threads:
            list(threads.map(stack.enter_context, pair))
        printed = "".join(replica.output for replica in pair)
        for replica in pair:
            replica.tokens = first_tokens(printed)
            # Shorter than the board's own refresh, which would hide a lost notification.
            http = httpx.Client(base_url=replica.url, trust_env=False, timeout=12)
            replica.http = stack.enter_context(http)
        yield pair


def test_starting_together_sets_the_database_up_once(replicas):
    assert sum("This database was empty" in replica.output for replica in replicas) == 1
    with psycopg.connect(replicas[0].db) as database:
        installed = database.execute("SELECT process, number FROM definitions").fetchall()
    assert sorted(installed) == [("bills", 1), ("procurement", 1)]


def test_a_subscriber_sees_steps_made_on_the_other(replicas):
    one, other = replicas
    case = one.send(bill())["id"]
    with closing(one.call("SubscribeToTask", stream=True, id=case)) as stream:
        heard = map(unwrapped, events(stream.iter_lines()))
        assert part(next(heard))["step"]["name"] == "note"
        other.send(message(NOTE, taskId=case))
        assert next(heard)["artifact"]["name"] == "note"
        assert part(next(heard))["step"]["name"] == "release"
        other.send(message({"text": "Pay"}, taskId=case))
        assert state(next(heard)) == "auth-required"
        other.sign(case)
        assert state(list(heard)[-1]) == "completed"


def test_a_session_of_one_follows_the_board_on_the_other(replicas):
    one, other = replicas
    link = re.search(r"/login\?link=\S+", one.output + other.output)[0]
    proxied = {"Host": "localhost"}  # a session belongs to the one address that people use
    with httpx.Client(headers=proxied, trust_env=False, timeout=12) as browser:
        assert browser.get(one.url + link).status_code == 303
        with browser.stream("GET", f"{other.url}/ui/events") as stream:
            lines = stream.raise_for_status().iter_lines()
            assert any(line.startswith("data:") for line in lines)
            case = one.send(bill())["id"]
            assert any(case in line for line in lines)
        assert browser.get(other.url + link).status_code == 401


def test_a_file_is_served_by_the_other(replicas):
    one, other = replicas
    content = bytes(range(256))
    scan = {"filename": "發票.bin", "raw": base64.b64encode(content).decode()}
    case = one.send(message({"number": "scanned"}, scan))["id"]
    path = f"/api/cases/{case}/files/{hashlib.sha256(content).hexdigest()}"
    assert other.get(path).content == content


def test_an_idempotency_key_finds_one_case(replicas):
    opening = {"number": "keyed"}
    tasks = race(replicas, [message(opening, metadata={"idempotencyKey": "k"}) for _ in range(6)])
    assert len({task["id"] for task in tasks}) == 1
    assert all(results(task)["bill"]["number"] == "keyed" for task in tasks)


def test_a_message_sent_to_both_makes_one_step(replicas):
    opened = race(replicas, [bill()] * 6)
    (case,) = {task["id"] for task in opened}
    tasks = race(replicas, [message({"text": "Fits the next step too"}, taskId=case)] * 6)
    assert all(task == tasks[0] for task in tasks)
    assert (state(tasks[0]), codes(tasks[0])) == ("input-required", [])


def test_one_of_racing_answers_wins(replicas):
    case = replicas[0].send(bill())["id"]
    tasks = race(replicas, [message(NOTE | {"text": f"No. {n}"}, taskId=case) for n in range(8)])
    assert sorted(map(codes, tasks)) == [[]] + [[("step", "wrong_step")]] * 7


def test_a_claim_has_one_holder_and_the_counter_no_gap(replicas):
    tasks = race(replicas, [message({"number": f"N{n // 4}"}) for n in range(20)])
    assert sorted(map(codes, tasks)) == [[]] * 5 + [[("number", "duplicate")]] * 15
    with psycopg.connect(replicas[0].db) as database:
        serials = [serial for (serial,) in database.execute("SELECT serial FROM bills_bill")]
    assert sorted(serials) == list(range(1, len(serials) + 1))


def test_an_order_alternates_between_them_and_verifies(replicas):
    one, other = replicas
    finance = one.add_user("cashier", "finance")

    class Balanced:
        def send(self, *args):
            return next(clients).send(*args)

        def get(self, case_id):
            return next(clients).get(case_id)

    def sign(role, case_id):
        with pytest.MonkeyPatch.context() as patch:
            if role == "finance":
                patch.setitem(other.tokens, "owner", finance)
            other.sign(case_id)

    token = one.tokens["agent"]
    with vendor_site() as site, connect(one, token) as first, connect(other, token) as second:
        clients = cycle([first, second])
        assert len(play(steel_plate(site), Balanced(), sign).results) == 16
    assert "no faults" in other.run("audit", "verify")


def test_service_and_streams_resume_after_the_database_crashes(replicas, cluster):
    one, other = replicas
    case = one.send(bill())["id"]
    answer = message(NOTE, taskId=case)
    with closing(one.call("SubscribeToTask", stream=True, id=case)) as stream:
        heard = map(unwrapped, events(stream.iter_lines()))
        next(heard)
        cluster.stop("immediate")
        try:
            assert other.http.get("/healthz").status_code == 503
            refused = other.call("SendMessage", message=answer).text
        finally:
            cluster.start()
        assert "Send the same message again" in refused
        other.send(answer)
        assert next(heard)["artifact"]["name"] == "note"
    assert cluster.password not in one.output + other.output + refused


@pytest.mark.more
def test_a_frozen_database_gives_503_and_holds_up_no_exit(tmp_path, cluster, postgres_db):
    sent = [bill() for _ in range(20)]
    with serving_bills(tmp_path, postgres_db) as server, ThreadPoolExecutor(30) as threads:
        server.http.get(re.search(r"/login\?link=\S+", server.output)[0])
        cluster.freeze()
        try:
            calls = [threads.submit(server.call, "SendMessage", message=m) for m in sent]
            calls += [threads.submit(server.http.get, path) for path in ("/healthz", "/")]
            calls += [
                threads.submit(server.http.get, "/api/cases/any", headers=server.bearer("owner"))
            ]
            assert [call.result().status_code for call in calls] == [503] * len(calls)
            cluster.thaw()
            assert len({task["id"] for task in race([server], sent)}) == len(sent)
            cluster.freeze()
            threads.submit(server.call, "SendMessage", message=bill())
            assert server.http.get("/healthz").status_code == 503
            assert server.stop() == 0
        finally:
            cluster.thaw()


@pytest.mark.more
@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed.")
def test_replicas_hear_each_other_behind_pgbouncer(tmp_path, cluster, postgres_db):
    with (
        cluster.pgbouncer(postgres_db) as pooled,
        serving_bills(tmp_path, pooled) as one,
        serving_bills(tmp_path, pooled, one.tokens) as other,
    ):
        test_a_subscriber_sees_steps_made_on_the_other([one, other])
        test_a_claim_has_one_holder_and_the_counter_no_gap([one, other])
        assert "no faults" in other.run("audit", "verify")
