"""A process whose one step comes again for ever."""

from pydantic import BaseModel

from stepsign import Process


class Note(BaseModel):
    text: str


rounds = Process("rounds")
rounds.ask("opening", Note)
with rounds.repeat(until=lambda case: False):
    rounds.ask("note", Note)
