"""The case as code outside the transaction sees it: with the means to do I/O."""

from datetime import datetime

from stepsign.core.case import Case, Worksheet
from stepsign.core.errors import DefinitionError
from stepsign.core.files import File
from stepsign.core.setup import Setup
from stepsign.core.state import CaseState
from stepsign.store import files
from stepsign.store.database import Database


class LiveCase(Case):
    """What a `Prepare` function is given."""

    def __init__(
        self,
        setup: Setup,
        state: CaseState,
        now: datetime,
        sheet: Worksheet,
        database: Database,
    ) -> None:
        super().__init__(setup, state, now, sheet)
        self._database = database

    async def read(self, file: File) -> bytes:
        """The content of a file that came with the answer or is kept in this case."""
        if file in self._sheet.contents:
            return self._sheet.contents[file]
        found = await self._database.read(lambda db: files.read(db, self.id, file.sha256))
        if found is None:
            raise DefinitionError(f"{file.name} is not a file of this case. Use case.keep().")
        return found[1]

    def keep(self, name: str, media_type: str, content: bytes) -> File:
        """Keep a file with the case, if the answer is taken."""
        file = File.of(name, media_type, content)
        self._sheet.contents[file] = content
        return file
