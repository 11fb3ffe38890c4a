"""What a scripted model does with the MCP tools: it opens a claim, errs once, and mends that."""

import json
import re
import sys
from datetime import UTC, datetime, timedelta

URLS = [f"{sys.argv[1]}/mcp", f"{sys.argv[1]}/mcp?detail=brief"]
# Each claim has a day of its own, or it would wait for a signature as a possible duplicate.
DAYS = (datetime.now(UTC).date() - timedelta(int(sys.argv[2]) + more) for more in range(2))
MENDED = '<think>Was it $99?</think>```json\n{"amount": "24 USD"}\n```'
REQUEST = "Claim my lunch."


def next_call(results):
    """The tool and its arguments, from the texts of the results so far. None when it is done."""
    if not results:
        answer = {"date": str(next(DAYS)), "purpose": "lunch"}
        return "start_case", {"process": "expense", "answer": answer}
    if len(results) == 3:
        return None
    case_id = re.search(r"[0-9a-f]{8}-[0-9a-f-]{27}", results[0])[0]
    # A provider's strict mode leaves a model only the object as text.
    answer = {"amount": "a lot"} if len(results) == 1 else MENDED
    return "answer_step", {"case_id": case_id, "answer": answer}


def report(runs):
    print(json.dumps([[text.replace('\\"', '"') for text in results] for results in runs]))
