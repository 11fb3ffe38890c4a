import json
import logging

import pytest

from stepsign.ops.logs import RedactingFormatter


def record(message, **more):
    fields = {"name": "stepsign", "levelname": "ERROR", "msg": message, "case": "c1"}
    return logging.makeLogRecord(fields | more)


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "/login?link=ss_hunter2aaaaaaaaaaaaaaaaaaaa",
        "Authorization: Bearer hunter2",
        "postgresql://app:p@hunter2@db/app",
        "host=db password=hunter2",
        "slack://hunter2/b/c",
    ],
)
def test_secrets_are_taken_out_of_messages_and_tracebacks(as_json, text):
    failed = record(f"at {text}", exc_info=(OSError, OSError(text), None))
    line = RedactingFormatter(as_json, ["slack://hunter2/b/c"]).format(failed)
    assert "hunter2" not in line
    assert line.count("***") == 2 and "c1" in line


def test_quoted_text_cannot_pass_for_a_line():
    forged = record("鋼板\nERROR forged")
    assert RedactingFormatter(False).format(forged).endswith("ERROR case=c1 鋼板\n    ERROR forged")
    (line,) = RedactingFormatter(True).format(forged).splitlines()
    assert json.loads(line)["message"] == "鋼板\nERROR forged"
