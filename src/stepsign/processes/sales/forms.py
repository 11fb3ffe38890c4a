"""What the ERP and the quoting agent give, and what can be set."""

from pydantic import BaseModel, Field

from stepsign.values import Quantity

from ..quote.forms import Quotation


class Lookup(BaseModel):
    stock: Quantity | None
    source: str | None = None


class Stock(BaseModel):
    stock: Quantity
    source: str | None = None


class Quoted(Quotation):
    task_id: str


class Objection(BaseModel):
    message: str


class Question(BaseModel):
    """What a quoting agent sends in place of a quotation."""

    errors: list[Objection] = []


class Settings(BaseModel):
    erp: str = Field(default="erp", description="Which of mcp_servers has the tool get_stock.")
    agent: str = Field(default="quote", description="Which of agents gives quotations.")
