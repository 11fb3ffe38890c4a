"""A remote process with two questions and a signature."""

from pydantic import BaseModel

from stepsign import Process, Signer


class Job(BaseModel):
    item: str


class Size(BaseModel):
    millimetres: int


class Finish(BaseModel):
    text: str


maker = Process("maker")
maker.ask("job", Job)
maker.ask("size", Size)
maker.ask("finish", Finish, signers=[Signer("manager")])
