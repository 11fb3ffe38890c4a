"""Making a case's documents, and keeping those that a step issues."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from stepsign.core.case.change import Change
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import Failed
from stepsign.engine.size import compute
from stepsign.engine.views.documents import Offer, offered
from stepsign.store import cases, documents
from stepsign.store.database import Store
from stepsign.store.jobs.outbox import Job

log = logging.getLogger(__name__)

KIND = "documents"


def jobs_for(_: Connection, change: Change) -> Iterator[Job]:
    for entry in change.added:
        if entry.submission and change.process.steps[entry.step].keep_documents:
            key = f"{KIND} {entry.seq}"
            yield Job(change.case.id, KIND, key, change.now, payload={"seq": entry.seq})


@dataclass(frozen=True)
class Documents:
    _store: Store
    _processes: Mapping[str, ConfiguredProcess]

    async def content(self, case_id: str, offer: Offer) -> bytes:
        """One that was issued but has no copy yet gets it here. Raises `Failed` to say why not."""
        if not offer.issued_by:
            return await compute(offer.document.render)
        key = case_id, offer.issued_by.seq, offer.document.name
        if (kept := await self._store.read(lambda db: documents.read(db, *key))) is not None:
            return kept
        made = await compute(offer.document.render)
        return await self._store.write(lambda db: documents.keep(db, *key, made))

    async def keep(self, job: Job) -> None:
        case = await self._store.read(lambda db: cases.load(db, job.case_id))
        assert case
        entry = next(each for each in case.entries if each.seq == job.payload["seq"])
        for offer in await compute(offered, self._processes[case.process], case, entry.step):
            if offer.issued_by is entry:
                try:
                    await self.content(case.id, offer)
                except Failed as failure:  # each download tries again
                    name = offer.document.name
                    log.warning("%s is not made yet: %s", name, failure, extra={"case": case.id})
