"""The SDK's request handler, over the engine. The SDK's own queues and task stores are unused."""

import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC
from typing import TypeVar

from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.types import a2a_pb2 as pb
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields
from a2a.utils.task import validate_history_length, validate_page_size

from stepsign.core.actors import Caller
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import BadRequest, Ended, NotFound, Refused, Unauthenticated, Unavailable
from stepsign.core.hashing import Json
from stepsign.engine.commands import WAIT_SECONDS
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Outcome
from stepsign.engine.queries import Filter
from stepsign.engine.size import build_reply, compute_if
from stepsign.engine.webhooks import Webhook
from stepsign.protocols.a2a import agent_framework, push, responses
from stepsign.protocols.a2a.compat import as_proto
from stepsign.protocols.a2a.requests import read_message, wants_brief

log = logging.getLogger(__name__)

T = TypeVar("T")

PAGE_SIZE = 50
_STATE_NAMES = {number: name for name, number in responses.STATES.items()}


@dataclass
class Call:
    caller: Caller
    base_url: str
    identify: Callable[[], Awaitable[Caller]]  # again: a stream may outlive a token or a role
    version: str
    large: bool  # its body
    agent_framework: bool = False
    answers: dict[int, Json] = field(default_factory=dict)  # by part, if kept out of protobuf
    small_reply: bool = False
    # The SDK catches it, but it must become an HTTP status.
    http_error: Unavailable | Unauthenticated | None = None


def call_of(context: ServerCallContext) -> Call:
    call: Call = context.state["call"]
    return call


@contextmanager
def as_a2a_errors(call: Call) -> Iterator[Call]:
    """The SDK would send any other exception's text to the client."""
    try:
        yield call
    except errors.A2AError:
        raise
    except Unauthenticated as error:
        call.http_error = error
        raise errors.TaskNotFoundError(str(error)) from None  # for a stream that has begun
    except NotFound as error:
        raise errors.TaskNotFoundError(str(error)) from None
    except Ended as error:
        raise errors.UnsupportedOperationError(str(error)) from None
    except BadRequest as error:
        raise errors.InvalidParamsError(str(error)) from None
    except Unavailable as error:
        call.http_error = error
        log.warning("database unavailable: %s", error.__cause__)
        raise errors.InternalError(str(error), {"retryable": "true"}) from None
    except Exception:
        log.exception("request failed")
        raise errors.InternalError("The server failed. Its log has the cause.") from None


class Handler(RequestHandler):
    def __init__(self, engine: Engine, process: ConfiguredProcess) -> None:
        self._engine = engine
        self._process = process

    async def send(
        self, params: pb.SendMessageRequest, call: Call, encode: Callable[[Json], T]
    ) -> T:
        """The reply, from JSON. Most of a step's time would go into protobuf and out again."""

        def task(outcome: Outcome) -> T:
            built = responses.task_json(outcome, call.base_url)
            if call.agent_framework and not params.configuration.return_immediately:
                return encode(agent_framework.as_reply(built))
            if not outcome.brief or params.configuration.history_length:
                built = responses.with_history(built, params.configuration)
            return encode({"task": built})

        with as_a2a_errors(call):
            wait = 0 if params.configuration.return_immediately else WAIT_SECONDS
            reply = await self._send(params, call, wait)
            if isinstance(reply, Outcome):
                call.small_reply = reply.large is False
                return await build_reply(task, reply)
            return encode({"message": reply})

    async def on_message_send(
        self, params: pb.SendMessageRequest, context: ServerCallContext
    ) -> pb.Task | pb.Message:
        def encode(reply: Json) -> pb.Task | pb.Message:
            if "task" in reply:
                return as_proto(reply["task"], pb.Task())
            return as_proto(reply["message"], pb.Message())

        return await self.send(params, call_of(context), encode)

    async def on_message_send_stream(
        self, params: pb.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with as_a2a_errors(call_of(context)) as call:
            reply = await self._send(params, call, 0)
            if not isinstance(reply, Outcome):
                yield as_proto(reply, pb.Message())
                return
            started = await build_reply(responses.task, reply, call.base_url)
            started.status.state = pb.TASK_STATE_WORKING
            started.status.ClearField("message")
            yield started
            if checking := responses.checking(reply):
                yield checking
            shown = agent_framework.as_event if call.agent_framework else lambda update: update
            if not reply.unsettled:
                for update in responses.updates(reply, call.base_url, reply.since):
                    yield shown(update)
                return
            async for update in self._follow(call, reply, reply.since, lambda now: now.unsettled):
                yield shown(update)

    async def on_get_task(self, params: pb.GetTaskRequest, context: ServerCallContext) -> pb.Task:
        def task(seen: Outcome) -> pb.Task:
            built = responses.with_history(responses.task_json(seen, call.base_url), params)
            shown = agent_framework.as_polled(built) if call.agent_framework else built
            return as_proto(shown, pb.Task())

        with as_a2a_errors(call_of(context)) as call:
            validate_proto_required_fields(params)
            validate_history_length(params)
            return await build_reply(task, await self._get(call.caller, params.id))

    async def on_list_tasks(
        self, params: pb.ListTasksRequest, context: ServerCallContext
    ) -> pb.ListTasksResponse:
        call = call_of(context)
        size = params.page_size if params.HasField("page_size") else PAGE_SIZE
        after, queries = params.status_timestamp_after, self._engine.queries
        with as_a2a_errors(call):
            validate_page_size(size)
            validate_history_length(params)
            wanted = Filter(
                process=self._process.name,
                state=_STATE_NAMES.get(params.status, "submitted") if params.status else None,
                context_id=params.context_id,
                since=after.ToDatetime(UTC) if params.HasField("status_timestamp_after") else None,
            )
            found = await queries.page(call.caller, wanted, size, params.page_token)
            return pb.ListTasksResponse(
                tasks=[
                    responses.task(each, call.base_url, with_artifacts=params.include_artifacts)
                    for each in await queries.whole(call.caller, found)
                ],
                next_page_token=found.next_token,
                page_size=size,
                total_size=await queries.count(call.caller, wanted),
            )

    async def on_cancel_task(
        self, params: pb.CancelTaskRequest, context: ServerCallContext
    ) -> pb.Task:
        with as_a2a_errors(call_of(context)) as call:
            validate_proto_required_fields(params)
            await self._get(call.caller, params.id)
            outcome = await self._engine.commands.cancel(call.caller, params.id)
            if outcome.problems:
                raise errors.TaskNotCancelableError(outcome.problems[0].message)
            return await build_reply(responses.as_got, outcome, call.base_url)

    async def on_subscribe_to_task(
        self, params: pb.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with as_a2a_errors(call_of(context)) as call:
            seen = await self._get(call.caller, params.id)
            if ending := seen.case.position.ending:
                raise Ended(f"The case is {ending}, so nothing more will happen. Get the task.")
            yield await build_reply(responses.task, seen, call.base_url)
            async for update in self._follow(
                call, seen, None, lambda now: not now.case.position.ending
            ):
                yield update

    async def on_create_task_push_notification_config(
        self, params: pb.TaskPushNotificationConfig, context: ServerCallContext
    ) -> pb.TaskPushNotificationConfig:
        with as_a2a_errors(call_of(context)) as call:
            seen = await self._get(call.caller, params.task_id)
            webhook = await self._webhook(params, call)
            await self._engine.webhooks.keep(webhook, seen.case)
            return push.as_config(webhook)

    async def on_get_task_push_notification_config(
        self, params: pb.GetTaskPushNotificationConfigRequest, context: ServerCallContext
    ) -> pb.TaskPushNotificationConfig:
        with as_a2a_errors(call_of(context)) as call:
            webhooks = await self._webhooks(call.caller, params.task_id)
            # 0.3 lets a caller leave the id out.
            if webhook := webhooks.get(params.id or next(iter(webhooks), "")):
                return push.as_config(webhook)
            raise errors.TaskNotFoundError("You have no such push notification config on the task.")

    async def on_list_task_push_notification_configs(
        self, params: pb.ListTaskPushNotificationConfigsRequest, context: ServerCallContext
    ) -> pb.ListTaskPushNotificationConfigsResponse:
        with as_a2a_errors(call_of(context)) as call:
            webhooks = await self._webhooks(call.caller, params.task_id)
            size = params.page_size or PAGE_SIZE
            validate_page_size(size)
            left = [webhook for id, webhook in webhooks.items() if id >= params.page_token]
            return pb.ListTaskPushNotificationConfigsResponse(
                configs=map(push.as_config, left[:size]),
                next_page_token=left[size].id if len(left) > size else "",
            )

    async def on_delete_task_push_notification_config(
        self, params: pb.DeleteTaskPushNotificationConfigRequest, context: ServerCallContext
    ) -> None:
        with as_a2a_errors(call_of(context)) as call:
            validate_proto_required_fields(params)
            await self._get(call.caller, params.task_id)
            await self._engine.webhooks.drop(params.task_id, call.caller.actor.name, params.id)

    async def on_get_extended_agent_card(
        self, params: pb.GetExtendedAgentCardRequest, context: ServerCallContext
    ) -> pb.AgentCard:
        raise errors.UnsupportedOperationError("The public card is the whole card.")

    async def _follow(
        self, call: Call, seen: Outcome, untold: int | None, goes_on: Callable[[Outcome], bool]
    ) -> AsyncGenerator[responses.Update]:
        """Updates after `seen`, or if the caller has not seen it, after the entry `untold`."""
        with self._engine.feed.watch(seen.case.id) as changed:
            while True:
                changed.clear()
                now = await self._get(await call.identify(), seen.case.id)
                now = replace(now, since=seen.since, brief=seen.brief)
                if untold is not None or now.case.position != seen.case.position:
                    after = seen.case.seq if untold is None else untold
                    for update in responses.updates(now, call.base_url, after):
                        yield update
                if not goes_on(now):
                    return
                seen, untold = now, None
                await changed.wait()

    async def _send(self, params: pb.SendMessageRequest, call: Call, wait: float) -> Outcome | Json:
        validate_history_length(params.configuration)
        message = await compute_if(
            call.large, read_message, self._process.name, params, call.answers
        )
        if call.agent_framework:  # a bare message leaves its session as it was
            message = replace(message, untold=True)
        webhook = None
        if params.configuration.HasField("task_push_notification_config"):
            webhook = await self._webhook(params.configuration.task_push_notification_config, call)
        if webhook and message.case_id:
            seen = await self._get(call.caller, message.case_id)
            await self._engine.webhooks.keep(webhook, seen.case)
        try:
            outcome = await self._engine.commands.send(call.caller, message, wait)
        except Refused as refused:
            return responses.refusal_without_task(refused, params.message.context_id)
        if webhook and not message.case_id:  # only now is its task known
            await self._engine.webhooks.keep(webhook, outcome.case, catch_up=True)
        return replace(outcome, brief=True) if wants_brief(params) else outcome

    async def _webhook(self, config: pb.TaskPushNotificationConfig, call: Call) -> Webhook:
        name = call.caller.actor.name
        return await push.read_config(self._engine, config, name, call.version, call.base_url)

    async def _webhooks(self, caller: Caller, case_id: str) -> dict[str, Webhook]:
        await self._get(caller, case_id)
        return await self._engine.webhooks.owned(case_id, caller.actor.name)

    async def _get(self, caller: Caller, case_id: str) -> Outcome:
        outcome = await self._engine.queries.get(caller, case_id)
        if outcome.process is not self._process:
            raise NotFound
        return outcome
