"""Errors as HTTP statuses, for the routes that have no protocol of their own."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from stepsign.core.errors import (
    BadRequest,
    Ended,
    NotFound,
    Unauthenticated,
    Unavailable,
)
from stepsign.http.body import Malformed, TooLarge, TooSlow, Unacceptable
from stepsign.http.quota import OverQuota
from stepsign.http.rate_limit import TooFast

CHALLENGE = {"WWW-Authenticate": "Bearer"}


STATUSES: dict[type[Exception], tuple[int, str]] = {
    BadRequest: (400, "invalid"),
    Malformed: (400, "invalid"),
    Unacceptable: (400, "invalid"),
    Unauthenticated: (401, "unauthenticated"),
    NotFound: (404, "not_found"),
    TooSlow: (408, "invalid"),
    Ended: (409, "wrong_step"),
    TooLarge: (413, "invalid"),
    TooFast: (429, "rate_limited"),
    OverQuota: (429, "rate_limited"),
    Unavailable: (503, "unavailable"),
}

# PostgreSQL cannot even look for a NUL.
NUL_IN_URL = JSONResponse(
    {"errors": [{"field": "", "code": "invalid", "message": "The URL holds a NUL. Remove it."}]},
    400,
)


async def as_json(_: Request, error: Exception) -> Response:
    status, code = STATUSES[type(error)]
    field = error.field if isinstance(error, BadRequest) else ""
    errors = [{"field": field, "code": code, "message": str(error)}]
    return JSONResponse({"errors": errors}, status, CHALLENGE if status == 401 else None)
