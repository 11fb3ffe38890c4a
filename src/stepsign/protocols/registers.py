"""A register's records over plain HTTP: reading them, and sending many at once."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stepsign.auth.bearer import bearer
from stepsign.core.errors import BadRequest
from stepsign.engine.engine import Engine
from stepsign.engine.record_import import columns_of, key_field
from stepsign.http.body import check_text, parse_json, read_body
from stepsign.protocols.arguments import Importing, read_arguments
from stepsign.protocols.operations import OPERATIONS, register_named

PRIVATE = {"Cache-Control": "no-store"}


def register_routes(engine: Engine) -> list[Route]:
    async def records(request: Request) -> Response:
        caller = await bearer(request, engine.auth)
        register = register_named(engine, caller, request.path_params["process"])
        given = {name: check_text(value) for name, value in request.query_params.items()}
        found = await OPERATIONS["list_records"](
            engine, caller, "", given | {"process": register.name}
        )
        about = {"key": key_field(register), "columns": columns_of(register)}
        return JSONResponse(about | found.data, headers=PRIVATE)

    async def import_records(request: Request) -> Response:
        caller = await bearer(request, engine.auth)
        register = register_named(engine, caller, request.path_params["process"])
        if not isinstance(body := parse_json(await read_body(request)), dict):
            raise BadRequest('Send an object: {"records": [...]}.')
        given = read_arguments(Importing, body)
        found = await engine.imports.run(caller, register, given.records, given.check)
        return JSONResponse({"records": found}, headers=PRIVATE)

    return [
        Route("/api/registers/{process}", records),
        Route("/api/registers/{process}/import", import_records, methods=["POST"]),
    ]
