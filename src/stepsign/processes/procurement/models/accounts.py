"""The setting `accounts`: where the journal posts."""

from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from ..companies.name_matching import spelling


def _one_name(name: str) -> str:
    """hledger ends a name at two spaces, and reads a leading sign as a mark."""
    name = " ".join(name.split())
    if not (name[:1].isalnum() and name.isprintable()) or ";" in name:
        raise ValueError("Start an account with a letter or a digit, and use no semicolon in it.")
    return name


Account = Annotated[str, AfterValidator(_one_name)]


class Accounts(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    expense: Account = "expenses:purchases"
    cost_centres: dict[str, Account] = {}  # each one's own, in place of `expense`
    not_invoiced: Account = "liabilities:received not invoiced"
    input_tax: Account = "assets:input tax"
    deposits: Account = "assets:deposits paid"
    withheld_tax: Account = "liabilities:withheld tax"
    payable: Account = "liabilities:payables"
    bank: Account = "assets:bank clearing"

    def expense_of(self, cost_centre: str | None) -> str:
        return self._by_spelling.get(spelling(cost_centre or ""), self.expense)

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        return {spelling(name): account for name, account in self.cost_centres.items()}
