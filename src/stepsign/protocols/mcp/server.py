"""The SDK's server over the engine: tools, resources and prompts, for either transport."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import ASGIApp, Receive, Scope, Send

from stepsign.core.definition.forms import form_schema
from stepsign.core.errors import BadRequest
from stepsign.engine.engine import Engine
from stepsign.http.body import MAX_BODY
from stepsign.http.errors import STATUSES
from stepsign.protocols.mcp import prompts
from stepsign.protocols.mcp.elicitation import ASK_USER, ask_user
from stepsign.protocols.mcp.schemas import portable
from stepsign.protocols.mcp.tools import BRIEFLY_LISTED, Call, Context, briefly_listed, tools_of
from stepsign.protocols.operations import Result, described

log = logging.getLogger(__name__)

Admit = Callable[[Context], Awaitable[Call]]
Paged = types.PaginatedRequestParams | None

FORM_SECONDS = 24 * 60 * 60  # how long a user may take over a form
CASES, PROCESSES = "stepsign://cases/", "stepsign://processes/"
JSON = "application/json"


def mcp_server(engine: Engine, admit: Admit, brief: bool = False) -> Server[Any]:
    handlers = _Handlers(engine, admit, brief)
    server: Server[Any] = Server(
        "stepsign",
        version=version("stepsign"),
        instructions=prompts.BRIEF_RULES if brief else prompts.RULES,
        get_tool_input_schema=handlers.input_schemas.get,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
    )
    # The state grants nothing: whoever sends it back answers with their own token.
    security = RequestStateSecurity(keys=[engine.mcp_key], ttl=FORM_SECONDS, bind_principal=None)
    server.middleware.append(RequestStateBoundary(security, default_audience=server.name))
    return server


def http_app(engine: Engine, call_key: str, brief: bool) -> ASGIApp:
    """Streamable HTTP with no sessions, so that any replica can take any request."""

    async def admitted(context: Context) -> Call:
        assert context.request is not None
        text_only = brief and context.request.query_params.get("content") == "text"
        caller, url = context.request.scope[call_key]
        return Call(engine, caller, url, brief, text_only)

    server = mcp_server(engine, admitted, brief)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # A manager for each request: it keeps nothing, and a mounted app has no lifespan for one.
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_BODY
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    return app


@contextmanager
def _as_mcp_errors(data: object = None) -> Iterator[None]:
    """The text of any other exception is for the log alone."""
    try:
        yield
    except MCPError:
        raise
    except tuple(STATUSES) as error:
        status, _ = STATUSES[type(error)]
        code = types.INTERNAL_ERROR if status >= 500 else types.INVALID_PARAMS
        raise MCPError(code, str(error), data) from None
    except Exception:
        log.exception("request failed")
        raise MCPError(types.INTERNAL_ERROR, "The server failed. Its log has the cause.") from None


class _Handlers:
    def __init__(self, engine: Engine, admit: Admit, brief: bool) -> None:
        self._processes = engine.processes
        self._admit = admit
        self._tools = tools_of(engine)
        self._tools.pop(ASK_USER.name, None)
        listed = [*(tool.listed for tool in self._tools.values()), ASK_USER]
        self.input_schemas = {tool.name: tool.input_schema for tool in listed}
        if brief:
            listed = [briefly_listed(tool) for tool in listed if tool.name in BRIEFLY_LISTED]
        self._listed = [portable(tool) for tool in listed]

    async def list_tools(self, context: Context, _: Paged) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._listed)

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in self.input_schemas:
            names = ", ".join(self.input_schemas)
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool. The tools are: {names}.")
        try:
            with _as_mcp_errors():
                call = await self._admit(context)
                if params.name == ASK_USER.name:
                    result = await ask_user(call, context, params)
                else:
                    result = await self._tools[params.name].run(call, params.arguments or {})
        except MCPError as error:  # as a result, so that the model reads it and can mend its call
            text = types.TextContent(text=error.message)
            return types.CallToolResult(content=[text], is_error=True)
        if not isinstance(result, Result):
            return result
        text = types.TextContent(text=result.text)
        data = None if call.text_only else result.data
        return types.CallToolResult(content=[text], structured_content=data)

    async def list_resources(self, context: Context, params: Paged) -> types.ListResourcesResult:
        cursor = params.cursor if params else None
        with _as_mcp_errors():
            call = await self._admit(context)
            page = (await call.run("list_cases", {"page": cursor})).data
        processes = [
            types.Resource(
                uri=PROCESSES + name,
                name=name,
                title=process.texts.title,
                description=f"The steps and forms of {name}.",
                mime_type=JSON,
            )
            for name, process in self._processes.items()
            if not cursor
        ]
        cases = [
            types.Resource(
                uri=CASES + case["case_id"],
                name=case["case_id"],
                title=case["headline"] or None,
                description=f"A case of {case['process']}: {case['state']}.",
                mime_type=JSON,
            )
            for case in page["cases"]
        ]
        return types.ListResourcesResult(resources=processes + cases, next_cursor=page["next_page"])

    async def list_templates(self, context: Context, _: Paged) -> types.ListResourceTemplatesResult:
        template = types.ResourceTemplate(
            uri_template=CASES + "{case_id}",
            name="case",
            description="A case's state, open steps and results.",
            mime_type=JSON,
        )
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = params.uri
        with _as_mcp_errors({"uri": uri}):
            call = await self._admit(context)
            if uri.startswith(CASES):
                data = (await call.run("get_case", {"case_id": uri.removeprefix(CASES)})).data
            elif uri.startswith(PROCESSES) and uri.removeprefix(PROCESSES) in self._processes:
                process = self._processes[uri.removeprefix(PROCESSES)]
                forms = {
                    name: form_schema(process, spec, False) for name, spec in process.steps.items()
                }
                data = described(process) | {"forms": forms}
            else:
                raise BadRequest(f"There is no such resource. Use {CASES}ID or {PROCESSES}NAME.")
        contents = types.TextResourceContents(uri=uri, mime_type=JSON, text=Result.of(data).text)
        return types.ReadResourceResult(contents=[contents])

    async def list_prompts(self, context: Context, _: Paged) -> types.ListPromptsResult:
        return types.ListPromptsResult(
            prompts=[*map(prompts.listed_prompt, self._processes.values())]
        )

    async def get_prompt(
        self, context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if params.name not in self._processes:
            names = ", ".join(self._processes)
            raise MCPError(types.INVALID_PARAMS, f"Unknown prompt. The prompts are: {names}.")
        request = (params.arguments or {}).get("request", "")
        text = types.TextContent(text=prompts.prompt_text(self._processes[params.name], request))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=text)])
