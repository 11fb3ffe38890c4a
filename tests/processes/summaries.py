"""A case's summaries, as a page gets them."""

from stepsign.core.case.state import step_of
from stepsign.web.localised import localised
from stepsign.web.summaries import case_summary, cell_of, step_summary, written


class Seen:
    def __init__(self, client, case_id, language="en"):
        engine = client._harness._engine
        seen = client._harness._run(engine.queries.get(client._caller, case_id))
        self.case = seen.case
        self._query = lambda run: client._harness._run(engine.queries.for_case(seen, run))
        self.process = localised(engine.processes[self.case.process], language)

    @property
    def whole(self):
        return self._query(lambda db: case_summary(self.process, self.case, db))

    @property
    def proposals(self):
        return [
            step_summary(self.process, self.case, self.process.steps[step_of(key)], held.submission)
            for key, step in self.case.position.open.items()
            if (held := step.proposal)
        ]

    def results(self, step):
        return [
            step_summary(self.process, self.case, self.process.steps[step], entry.submission)
            for entry in self.case.entries
            if entry.step == step and entry.submission
        ]

    def words(self, value):
        cell = cell_of(value)
        parts = (
            cell.value,
            cell.source,
            cell.note,
            cell.file and not cell.source and cell.file.name,
        )
        return " | ".join(written(part, self.process.catalogue) for part in parts if part)

    def facts(self, summary):
        return {label: self.words(value) for label, value in summary.facts}

    def rows(self, summary, title):
        (table,) = (table for table in summary.tables if table.title == title)
        return [[self.words(value) for value in row] for row in table.rows]
