"""Files, kept once by hash and reached only through a case that holds them."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from stepsign.core.files import File
from stepsign.store.backends.dialect import add_if_absent
from stepsign.store.tables.system import case_files, files

_add_file, _add_holder = add_if_absent(files), add_if_absent(case_files)


def keep(connection: Connection, case_id: str, contents: Mapping[File, bytes]) -> None:
    for file in sorted(contents, key=lambda file: file.sha256):
        _add_file.write(connection, {"sha256": file.sha256, "content": contents[file]})
        _add_holder.write(connection, {"case_id": case_id, **file.model_dump()})


def read(connection: Connection, case_id: str, sha256: str) -> tuple[File, bytes] | None:
    query = select(case_files, files.c.content).join(files)
    row = connection.execute(
        query.where(case_files.c.case_id == case_id, case_files.c.sha256 == sha256)
    ).first()
    return (File.model_validate(row, from_attributes=True), row.content) if row else None
