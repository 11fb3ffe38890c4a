"""The bytes of issued documents, by the finished step that issued each."""

import hashlib

from sqlalchemy import Connection, select

from stepsign.store.backends.dialect import insert_if_absent
from stepsign.store.tables.system import documents


def keep(connection: Connection, case_id: str, seq: int, name: str, content: bytes) -> bytes:
    """Gives what is kept: of two replicas that make one at once, the first wins."""
    row = {"case_id": case_id, "seq": seq, "name": name, "content": content}
    row["sha256"] = hashlib.sha256(content).hexdigest()
    connection.execute(insert_if_absent(connection, documents), row)
    return read(connection, case_id, seq, name) or content


def read(connection: Connection, case_id: str, seq: int, name: str) -> bytes | None:
    query = select(documents.c.content).filter_by(case_id=case_id, seq=seq, name=name)
    found: bytes | None = connection.scalar(query)
    return found
