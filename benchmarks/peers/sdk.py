"""a2a-sdk's default handler, with its SQLite task store or, given no path, in memory."""

from contextlib import asynccontextmanager

from a2a.helpers import get_data_parts, new_data_part, new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import DatabaseTaskStore, InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from sqlalchemy.ext.asyncio import create_async_engine
from starlette.applications import Starlette

from benchmarks.load import PATH, STEPS
from benchmarks.peers.common import form, require_fsync
from benchmarks.process import Line

CARD = AgentCard(
    name="bench",
    description="Sixteen forms",
    version="1",
    supported_interfaces=[
        AgentInterface(
            url=f"http://127.0.0.1{PATH}", protocol_binding="JSONRPC", protocol_version="1.0"
        )
    ],
    capabilities=AgentCapabilities(streaming=False),
    default_input_modes=["application/json"],
    default_output_modes=["application/json"],
    skills=[AgentSkill(id="bench", name="Bench", description="Sixteen forms", tags=["forms"])],
)


class Forms(AgentExecutor):
    async def execute(self, context, event_queue):
        task = context.current_task
        if not task:
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        line = Line.model_validate(get_data_parts(context.message.parts)[0])
        done = len(task.artifacts) + 1
        await updater.add_artifact([new_data_part(line.model_dump())], name=STEPS[done - 1])
        if done == len(STEPS):
            await updater.complete()
        else:
            await updater.requires_input(updater.new_agent_message([new_data_part(form(done))]))

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def create_app(path=None):
    store, lifespan = on_disk(path) if path else (InMemoryTaskStore(), None)
    handler = DefaultRequestHandler(Forms(), store, CARD)
    return Starlette(routes=create_jsonrpc_routes(handler, PATH), lifespan=lifespan)


def on_disk(path):
    # With 32 cases at once, a writer can wait longer than the driver's five seconds.
    engine = create_async_engine(f"sqlite+aiosqlite:///{path}", connect_args={"timeout": 60})
    store = DatabaseTaskStore(engine)

    @asynccontextmanager
    async def lifespan(_):
        await store.initialize()
        async with engine.connect() as connection:
            require_fsync((await connection.exec_driver_sql("PRAGMA synchronous")).scalar())
        yield

    return store, lifespan
