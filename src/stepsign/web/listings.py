"""What the list of cases and the inbox share: a case's party, amount and due date, and the CSV."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from starlette.responses import Response

from stepsign.core.case.listing import Listing
from stepsign.core.case.state import CaseState, OpenStep
from stepsign.core.errors import BadRequest
from stepsign.engine.views.sheets import write_csv
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext

MAX_EXPORTED = 5_000  # rows


@dataclass(frozen=True)
class Row:
    """A case in one reader's language."""

    page: PageContext
    case: CaseState
    listing: Listing

    def shown(self, value: str) -> str:
        """Its party, purpose or reference."""
        source = self.listing.texts.get(value)
        show = self.page.process(self.case.process).catalogue.show
        return show(value, source) if source else value

    @property
    def title(self) -> str:
        purpose = self.shown(self.listing.purpose)
        return purpose if purpose and not self.case.headline else self.page.headline(self.case)

    @property
    def days_late(self) -> int:
        due, today = self.listing.due, self.page.engine.people.today
        return max((today - due).days, 0) if due and not self.case.position.ending else 0

    def cells(self, state: str, steps: Iterable[str], awaited: Iterable[str]) -> list[object]:
        page, case, listing = self.page, self.case, self.listing
        amount, _, currency = listing.amount.partition(" ")
        return [
            self.title,
            self.shown(listing.reference),
            self.shown(listing.party),
            Decimal(amount) if amount else "",
            currency,
            listing.due or "",
            page.gettext("Yes") if listing.urgent else "",
            page.process(case.process).texts.title or case.process,
            page.gettext(state),
            ", ".join(steps),
            ", ".join(awaited),
            page.name(case.owner) if page.is_server(case.owner) else case.owner,
            f"{case.updated_at.astimezone(page.engine.settings.timezone):%Y-%m-%d %H:%M}",
            case.id,
        ]


def warned(steps: Iterable[OpenStep]) -> str:
    """`care` if a signer must acknowledge a warning, `routine` if there are only others."""
    warnings = [w for step in steps if step.proposal for w in step.proposal.submission.warnings]
    return "care" if any(w.acknowledge for w in warnings) else "routine" if warnings else ""


def too_long() -> BadRequest:
    return BadRequest(
        Text("An export holds at most {limit} rows. Filter the cases first.", limit=MAX_EXPORTED)
    )


def sheet(page: PageContext, name: str, rows: Iterable[Sequence[object]]) -> Response:
    """`rows` are the `cells` of each."""
    headings = (
        Text("Case"),
        Text("Reference"),
        Text("Party"),
        Text("Amount"),
        Text("Currency"),
        Text("Due"),
        Text("Urgent"),
        Text("Process"),
        Text("State"),
        Text("Step"),
        Text("Waiting for"),
        Text("Opened by"),
        Text("Last change"),
    )
    write_csv(file := io.BytesIO(), [[*map(page.gettext, headings), "ID"], *rows])
    today = page.engine.people.today
    disposition = {"Content-Disposition": f'attachment; filename="{name}-{today}.csv"'}
    return Response(file.getvalue(), 200, disposition, "text/csv")
