"""The floor: a bare route that writes as many rows as stepsign does, and checks nothing."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager

from sqlalchemy import Column, Integer, MetaData, Table, Text, bindparam, create_engine
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from benchmarks.load import PATH, STEPS
from benchmarks.peers.common import form, require_fsync

metadata = MetaData()


def table(name, *keys):
    return Table(name, metadata, Column("id", Text, primary_key=True), *keys, Column("body", Text))


MOVED = [table(name) for name in ("cases", "waiting")]
ADDED = [
    table(name, Column("done", Integer, primary_key=True))
    for name in ("entries", "ledger", "messages", "results")
]
OPEN = [each.insert() for each in MOVED]
MOVE = [each.update().where(each.c.id == bindparam("case")) for each in MOVED]
ADD = [each.insert() for each in ADDED]


def write(connection, steps):
    with connection.begin():
        for case, done, body in steps:
            for statement in OPEN if done == 1 else MOVE:
                connection.execute(statement, {"id" if done == 1 else "case": case, "body": body})
            for statement in ADD:
                connection.execute(statement, {"id": case, "done": done, "body": body})


async def commit_in_groups(connection, queue):
    while True:
        group = [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]
        await asyncio.to_thread(write, connection, [step for step, _ in group])
        for _, committed in group:
            committed.set_result(None)


async def send(request):
    body = await request.json()
    case, done = body["case"] or str(uuid.uuid4()), STEPS.index(body["answer"]["step"]) + 1
    committed = asyncio.get_running_loop().create_future()
    request.state.queue.put_nowait(((case, done, json.dumps(body["answer"])), committed))
    await committed
    asked = [form(done)] if done < len(STEPS) else []
    return JSONResponse({"case": case, "completed": not asked, "open": asked})


def create_app(path):
    @asynccontextmanager
    async def lifespan(_):
        with create_engine(f"sqlite:///{path}").connect() as connection:
            for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON"):
                connection.exec_driver_sql(f"PRAGMA {pragma}")
            require_fsync(connection.exec_driver_sql("PRAGMA synchronous").scalar())
            metadata.create_all(connection)
            connection.commit()
            queue = asyncio.Queue()
            writer = asyncio.create_task(commit_in_groups(connection, queue))
            yield {"queue": queue}
            writer.cancel()

    return Starlette(routes=[Route(PATH, send, methods=["POST"])], lifespan=lifespan)
