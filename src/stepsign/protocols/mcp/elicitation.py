"""`ask_user`: a flat form, put to the client's user. What comes back is the caller's answer.

The server cannot tell who filled it in, so it is never a signature and never counts as a person's.
"""

import json
import uuid
from dataclasses import replace

from mcp import types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import Field

from stepsign.core.commands.addressing import resolve_step
from stepsign.core.errors import Refused, refusal
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.engine.views.data_parts import open_parts
from stepsign.protocols.arguments import Arguments, CaseId, read_arguments, schema_of
from stepsign.protocols.mcp.tools import Call, Context
from stepsign.protocols.operations import CASE_SCHEMA, Result, case_result

_FLAT = ("string", "number", "integer", "boolean")
_KEYWORDS = ("type", "title", "description", "enum", "minLength", "maxLength", "minimum", "maximum")
_FORMATS = ("date", "date-time", "email", "uri")
_INSTEAD = "Ask the user yourself, and send what they say with answer_step."


class Asking(Arguments):
    case_id: CaseId
    step: str = Field("", description="The step, if several are open.")
    round: int | None = Field(None, description="The item's round, if several are open.")


ASK_USER = types.Tool(
    name="ask_user",
    description="Show the form of an open `human` step to your user, and answer the step with what "
    "they enter. Needs a client with elicitation, and a form with no lists. It cannot sign.",
    input_schema=schema_of(Asking),
    output_schema=CASE_SCHEMA,
)


async def ask_user(
    call: Call, context: Context, params: types.CallToolRequestParams
) -> Result | types.InputRequiredResult:
    given = read_arguments(Asking, params.arguments or {})
    seen = await call.engine.queries.get(call.caller, given.case_id)
    try:
        reply = (params.input_responses or {}).get("form")
        if params.request_state and isinstance(reply, types.ElicitResult):
            return await _answer(call, json.loads(params.request_state), reply)
        part = _open_form(call, seen, given)
        message, schema = f"{part['step']['title']}\n{part['instructions']}", _flat(part)
        if not _can_elicit(context):
            raise refusal("", "unsupported", f"This client cannot show a form. {_INSTEAD}")
        # The reply goes to the round that was shown, and counts once however often it is sent.
        address = {"step": part["step"]["name"], "round": part["step"]["round"]}
        asked = {"case_id": given.case_id, "answer": address, "key": str(uuid.uuid4())}
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            form = types.ElicitRequestFormParams(message=message, requested_schema=schema)
            return types.InputRequiredResult(
                input_requests={"form": types.ElicitRequest(params=form)},
                request_state=json.dumps(asked),
            )
        reply = await context.session.elicit_form(message, schema, context.request_id)
        return await _answer(call, asked, reply)
    except Refused as refused:
        return case_result(
            replace(seen, problems=refused.problems, brief=call.brief), call.base_url
        )


async def _answer(call: Call, asked: Json, reply: types.ElicitResult) -> Result:
    if reply.action != "accept":
        raise refusal("", "declined", "The user gave no answer. Do not answer in their place.")
    return await call.run(
        "answer_step", asked | {"answer": (reply.content or {}) | asked["answer"]}
    )


def _open_form(call: Call, seen: Outcome, given: Asking) -> Json:
    if ending := seen.case.position.ending:
        raise refusal("case_id", "wrong_step", f"The case is {ending}.")
    address = {"step": given.step or None, "round": given.round}
    spec = resolve_step(seen.process, seen.case, call.caller, address)
    name, parts = spec.name, open_parts(seen, call.base_url)
    part = next(
        p for p in parts if p["step"]["name"] == name and spec.round in (None, p["step"]["round"])
    )
    if part["type"] != "form":
        raise refusal("step", "wrong_step", f"{name} waits for signatures. Pass its link on.")
    if part["trigger"] != "human":
        raise refusal("step", "wrong_step", f"{name} is not the user's to fill. Use answer_step.")
    return part


def _flat(part: Json) -> Json:
    """The form in the small part of JSON Schema that elicitation allows."""
    form, fields = part["form"], {}
    for name, field in form["properties"].items():
        is_file = field.get("format") == "file"
        if name in ("step", "round") or (is_file and name not in form["required"]):
            continue
        if is_file or field.get("type") not in _FLAT:
            raise refusal(name, "unsupported", f"A client's form cannot hold this. {_INSTEAD}")
        fields[name] = {key: field[key] for key in _KEYWORDS if key in field}
        if examples := field.get("examples"):
            description = field.get("description", "")
            fields[name]["description"] = f"{description} Written like {examples[0]}".strip()
        if field.get("format") in _FORMATS:
            fields[name]["format"] = field["format"]
        if (known := part["form_data"].get(name, field.get("default"))) is not None:
            fields[name]["default"] = known
    required = [name for name in form["required"] if name in fields]
    return {"type": "object", "properties": fields, "required": required}


def _can_elicit(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    modes = capabilities and capabilities.elicitation
    return bool(modes and (modes.form is not None or modes.url is None))
