"""JSON in pieces is the same as JSON in one call, so no hash depends on a value's size."""

import json

import pytest
from pydantic_core import to_json

from stepsign.core import pieces
from stepsign.core.hashing import canonical
from stepsign.core.storable import may_be_unstorable


def holding(count):
    rows = [{"z": n, "a": [f'鋼板 "{n}"\n', None, 0.5], "": {}} for n in range(count)]
    return {"z}": [[], {"rows": rows, "b": True}, rows], 'ä"': {2: rows, 1: ()}, "a": 10**30}


@pytest.mark.parametrize("count", [0, pieces.LONG, pieces.LONG + 1, 3 * pieces.LONG])
def test_the_pieces_join_to_the_whole(count):
    value = holding(count)
    whole = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert canonical(value) == whole
    assert pieces.dumps(value) == to_json(value)
    assert pieces.loads(whole) == json.loads(whole)


def test_no_call_gets_more_than_a_piece():
    sizes = [len(piece) for piece in pieces.encoded(holding(20 * pieces.LONG), to_json)]
    assert max(sizes) < sum(sizes) / 50


def test_a_copy_in_pieces_shares_nothing():
    value = {"lists": [[{"n": n} for n in range(pieces.LONG + 1)]], "short": [1]}
    copy = pieces.converted(value, lambda piece: json.loads(json.dumps(piece)))
    assert copy == value
    copy["lists"][0][-1]["n"] = copy["short"][0] = "changed"
    assert "changed" not in json.dumps(value)


@pytest.mark.parametrize(
    ("text", "found"), [("\x00", True), ("\ud800", True), ("\udfff", True), ("한\ud7ff😀", False)]
)
def test_unstorable_text_is_found_in_the_last_piece(text, found):
    assert may_be_unstorable({"rows": ["plain"] * 2 * pieces.LONG + [text]}) is found
