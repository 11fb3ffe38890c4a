"""The steel-plate order through the official client, and what it leaves in the database."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from tests.end_to_end.current_client import connect
from tests.scenario import play


@pytest.mark.parametrize(
    ("binding", "streaming", "path"),
    [
        ("JSONRPC", False, "a2a"),
        ("JSONRPC", True, "a2a"),
        ("HTTP+JSON", False, "rest/message:send"),
        ("HTTP+JSON", True, "rest/message:stream"),
    ],
)
def test_the_official_client_runs_the_order(server, token, sign, moves, binding, streaming, path):
    with connect(server, token, binding, streaming) as client:
        last = play(moves, client, sign)
        assert client.get(last.case_id) == last
    assert len(last.results) == 16
    used, media_type = client.posts[0]
    assert used == f"/agents/procurement/{path}"
    assert (media_type == "text/event-stream") == streaming


def test_plain_sql_lists_the_quotes(server, token, sign, moves):
    with connect(server, token) as client:
        case_id = play(moves, client, sign).case_id
    query = """
        SELECT vendor, price, price_currency, price_unit
        FROM procurement_s04_quotes_quotes
        WHERE case_id = ? AND NOT superseded
    """
    with closing(sqlite3.connect(server.db)) as database:
        quotes = database.execute(query, [case_id]).fetchall()
    assert sorted(quotes) == [
        ("Sample Steel C", "5700.00", "CNY", "t"),
        ("Sample Steel D", "9.60", "CNY", "kg"),
        ("範例鋼鐵乙", "5.50", "CNY", "kg"),
        ("範例鋼鐵甲", "5.32", "CNY", "kg"),
    ]


@pytest.mark.parametrize(
    ("index", "mistake", "complaint"),
    [
        (1, {"at": "s03_vendors"}, "led to"),
        (2, {"refused": "no_evidence"}, "was not refused so"),
        (1, {"result": {"lines": [{"quantity": "51 sheet"}]}}, "is not in"),
        (1, {"signed_by": "manager"}, "auth-required"),
    ],
)
def test_a_wrong_expectation_fails(server, token, sign, moves, index, mistake, complaint):
    moves[index] = replace(moves[index], **mistake)
    with connect(server, token) as client, pytest.raises(AssertionError, match=complaint):
        play(moves, client, sign)
