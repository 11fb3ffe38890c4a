"""LangGraph behind one route: a node for each step, paused by `interrupt` and checkpointed."""

import operator
import uuid
from contextlib import asynccontextmanager
from typing import Annotated, TypedDict

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from benchmarks.load import PATH, STEPS
from benchmarks.peers.common import form, require_fsync
from benchmarks.process import Line


class State(TypedDict):
    opening: dict
    results: Annotated[dict, operator.or_]


def node(done):
    async def ask(state: State):
        answer = interrupt(form(done)) if done else state["opening"]
        return {"results": {STEPS[done]: Line.model_validate(answer).model_dump()}}

    return STEPS[done], ask


async def send(request):
    body = await request.json()
    case = body["case"] or str(uuid.uuid4())
    given = Command(resume=body["answer"]) if body["case"] else {"opening": body["answer"]}
    state = await request.state.graph.ainvoke(given, {"configurable": {"thread_id": case}})
    asked = [pause.value for pause in state.get("__interrupt__", ())]
    completed = len(state["results"]) == len(STEPS)
    reply = {"case": case, "completed": completed, "open": asked, "results": state["results"]}
    return JSONResponse(reply)


@asynccontextmanager
async def on_sqlite(path):
    async with AsyncSqliteSaver.from_conn_string(path) as saver:
        await saver.setup()
        ((synchronous,),) = await saver.conn.execute_fetchall("PRAGMA synchronous")
        require_fsync(synchronous)
        yield saver


@asynccontextmanager
async def on_postgres(url):
    """With the options of `from_conn_string`, and a pool as large as stepsign's."""
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(url, kwargs=options, max_size=12, open=False) as pool:
        saver = AsyncPostgresSaver(pool)
        await saver.setup()
        yield saver


def create_app(db):
    checkpointer = on_postgres if db.startswith("postgresql://") else on_sqlite
    builder = StateGraph(State).add_sequence([node(done) for done in range(len(STEPS))])
    builder.add_edge(START, STEPS[0])

    @asynccontextmanager
    async def lifespan(_):
        async with checkpointer(db) as saver:
            yield {"graph": builder.compile(checkpointer=saver)}

    return Starlette(routes=[Route(PATH, send, methods=["POST"])], lifespan=lifespan)
