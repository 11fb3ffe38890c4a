"""A record of the register `budgets`."""

from typing import Annotated

from pydantic import BaseModel, Field

from stepsign.values import Money

from .fields import Name


class Budget(BaseModel):
    cost_centre: Name = Field(description="As requisitions name it.")
    year: Annotated[int, Field(ge=2000, le=2200, description="The calendar year, such as 2027.")]
    amount: Money = Field(description="For the whole year, net of tax.")
    owner: Name = Field(description="The user name of the person who signs for going over it.")
