"""The SDK's request handler, over the engine. The SDK's own queues and task stores are unused."""

import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC
from typing import Never

from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.types import a2a_pb2 as pb
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields
from a2a.utils.task import validate_history_length, validate_page_size
from sqlalchemy import Connection

from stepsign.core.callers import Caller
from stepsign.core.errors import Refused
from stepsign.core.setup import Setup
from stepsign.edge.bearer import Unauthenticated
from stepsign.engine.engine import Engine
from stepsign.engine.messages import BadRequest, Ended, NotFound, Outcome
from stepsign.engine.paging import page
from stepsign.protocols.a2a import outgoing
from stepsign.protocols.a2a.incoming import read_message
from stepsign.store import cases, listing
from stepsign.store.database import Unavailable

log = logging.getLogger(__name__)

PAGE_SIZE = 50
_STATE_NAMES = {number: name for name, number in outgoing.STATES.items()}


@dataclass(frozen=True)
class Call:
    caller: Caller
    base_url: str
    identify: Callable[[], Awaitable[Caller]]  # again: a stream may outlive a token or a role


def call_of(context: ServerCallContext) -> Call:
    call: Call = context.state["call"]
    return call


@contextmanager
def as_a2a_errors() -> Iterator[None]:
    """The SDK would send any other exception's text to the client."""
    try:
        yield
    except errors.A2AError:
        raise
    except (NotFound, Unauthenticated) as error:
        raise errors.TaskNotFoundError(str(error)) from None
    except Ended as error:
        raise errors.UnsupportedOperationError(str(error)) from None
    except BadRequest as error:
        raise errors.InvalidParamsError(str(error)) from None
    except Unavailable as error:
        log.warning("database unavailable: %s", error.__cause__)
        raise errors.InternalError(str(error), {"retryable": "true"}) from None
    except Exception:
        log.exception("request failed")
        raise errors.InternalError("The server failed. Its log has the cause.") from None


class Handler(RequestHandler):
    def __init__(self, engine: Engine, setup: Setup) -> None:
        self._engine = engine
        self._setup = setup

    async def on_message_send(
        self, params: pb.SendMessageRequest, context: ServerCallContext
    ) -> pb.Task | pb.Message:
        call = call_of(context)
        with as_a2a_errors():
            reply = await self._send(params, call)
            return outgoing.task(reply, call.base_url) if isinstance(reply, Outcome) else reply

    async def on_message_send_stream(
        self, params: pb.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        call = call_of(context)
        with as_a2a_errors():
            reply = await self._send(params, call)
            if not isinstance(reply, Outcome):
                yield reply
                return
            started = outgoing.task(reply, call.base_url)
            started.status.state = pb.TASK_STATE_WORKING
            started.status.ClearField("message")
            yield started
            for update in outgoing.updates(reply, call.base_url, reply.since):
                yield update

    async def on_get_task(self, params: pb.GetTaskRequest, context: ServerCallContext) -> pb.Task:
        call = call_of(context)
        with as_a2a_errors():
            validate_proto_required_fields(params)
            validate_history_length(params)
            return outgoing.task(await self._get(call.caller, params.id), call.base_url)

    async def on_list_tasks(
        self, params: pb.ListTasksRequest, context: ServerCallContext
    ) -> pb.ListTasksResponse:
        call = call_of(context)
        size = params.page_size if params.HasField("page_size") else PAGE_SIZE
        scope = self._engine.scope(call.caller)

        def read(connection: Connection) -> pb.ListTasksResponse:
            after = params.status_timestamp_after
            wanted = listing.Filter(
                process=self._setup.name,
                state=_STATE_NAMES.get(params.status, "submitted") if params.status else None,
                context_id=params.context_id,
                since=after.ToDatetime(UTC) if params.HasField("status_timestamp_after") else None,
            )
            found = page(connection, scope, wanted, size, params.page_token)
            whole = (cases.with_entries(connection, case) for case in found.cases)
            return pb.ListTasksResponse(
                tasks=[
                    outgoing.task(self._engine.outcome(connection, case), call.base_url)
                    for case in whole
                ],
                next_page_token=found.next_token,
                page_size=size,
                total_size=listing.count(connection, scope, wanted),
            )

        with as_a2a_errors():
            validate_page_size(size)
            validate_history_length(params)
            return await self._engine.database.read(read)

    async def on_cancel_task(
        self, params: pb.CancelTaskRequest, context: ServerCallContext
    ) -> pb.Task:
        call = call_of(context)
        with as_a2a_errors():
            validate_proto_required_fields(params)
            await self._get(call.caller, params.id)
            outcome = await self._engine.cancel(call.caller, params.id)
            if outcome.problems:
                raise errors.TaskNotCancelableError(outcome.problems[0].message)
            return outgoing.task(outcome, call.base_url)

    async def on_subscribe_to_task(
        self, params: pb.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        call = call_of(context)
        with as_a2a_errors(), self._engine.feed.watch(params.id) as changed:
            seen = await self._get(call.caller, params.id)
            if ending := seen.case.position.ending:
                raise Ended(f"The case is {ending}, so nothing more will happen. Get the task.")
            yield outgoing.task(seen, call.base_url)
            while not seen.case.position.ending:
                await changed.wait()
                changed.clear()
                now = await self._get(await call.identify(), params.id)
                if now.case.position != seen.case.position:
                    for update in outgoing.updates(now, call.base_url, seen.case.seq):
                        yield update
                seen = now

    async def _no_push(self, params: object, context: ServerCallContext) -> Never:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = _no_push
    on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = _no_push
    on_delete_task_push_notification_config = _no_push

    async def on_get_extended_agent_card(
        self, params: pb.GetExtendedAgentCardRequest, context: ServerCallContext
    ) -> pb.AgentCard:
        raise errors.UnsupportedOperationError("The public card is the whole card.")

    async def _send(self, params: pb.SendMessageRequest, call: Call) -> Outcome | pb.Message:
        validate_proto_required_fields(params)
        validate_history_length(params.configuration)
        try:
            return await self._engine.send(call.caller, read_message(self._setup.name, params))
        except Refused as refused:
            return outgoing.refusal_without_task(refused, params.message.context_id)

    async def _get(self, caller: Caller, case_id: str) -> Outcome:
        outcome = await self._engine.get(caller, case_id)
        if outcome.setup is not self._setup:
            raise NotFound
        return outcome
