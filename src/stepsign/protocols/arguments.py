"""What each operation takes, as models and as JSON Schema."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema

from stepsign.core.errors import BadRequest, describe_errors
from stepsign.core.hashing import Json
from stepsign.engine.record_import import MAX_RECORDS
from stepsign.engine.views import case_json

WAIT_SECONDS = 45  # for an effect: many clients give up on a call after 60
MAX_FILES = 100


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Detailed(Arguments):
    detail: Literal["full", "brief"] = Field("full", description="brief gives only what is new.")


class Attachment(Arguments):
    name: str = Field(min_length=1, description="The file's name. The answer refers to it by this.")
    base64: str = Field(description="Its bytes, in base64.")
    media_type: str = Field("", description="Such as application/pdf. By default, from the name.")


CaseId = Annotated[str, Field(min_length=1, description="The case, as an earlier call named it.")]
Answer = Annotated[Any, WithJsonSchema({"anyOf": [{"type": "object"}, {"type": "string"}]})]


class Sending(Detailed):
    key: str = Field(
        "",
        max_length=256,
        description="A unique text, such as a UUID, that makes a retry safe: the same call with "
        "the same key takes effect once. Without it, every call is a new one.",
    )
    files: list[Attachment] = Field([], max_length=MAX_FILES, description="Files to attach.")


class Start(Sending):
    process: str = Field(description="The name of a process, from list_processes.")
    answer: Answer = Field(
        None, description="The first step's fields, or the request in words. Omit to get its form."
    )


class Answering(Sending):
    case_id: CaseId
    answer: Answer = Field(
        description='One flat object, {"step": NAME, ...fields}, that fits the open step\'s form. '
        'Where a step is open for several items, add the "round" of one. '
        'A gate takes {"proceed": true}. A step marked free_text also takes plain words. '
        "The object may be JSON text."
    )


class Getting(Detailed):
    case_id: CaseId
    wait: bool = Field(
        False, description=f"If the server is working on it, wait up to {WAIT_SECONDS} seconds."
    )


class Canceling(Detailed):
    case_id: CaseId
    reason: str = Field("", max_length=2_000, description="Why, for the record.")


class Counting(Arguments):
    process: str = Field("", description="Only cases of this process.")
    state: str = Field(
        "", description="Only cases in this state.", json_schema_extra={"enum": [*case_json.STATES]}
    )
    step: str = Field("", description="Only cases in which this step is open.")


class Listing(Counting):
    search: str = Field("", description="Numbers, vendors, items, headline, opener or id.")
    limit: int = Field(
        case_json.PAGE_SIZE, ge=1, le=case_json.MAX_PAGE_SIZE, description="The size of a page."
    )
    page: str = Field("", description="The `next_page` of the last call.")
    mine: bool = Field(False, description="Only the steps that wait for you, longest wait first.")
    triggers: list[Literal["search", "agent", "auto", "human"]] = Field(
        [], description="With mine: only steps with one of these."
    )
    wait: float = Field(
        0, ge=0, description=f"With mine: seconds to wait for a step, up to {WAIT_SECONDS}."
    )
    seen: str = Field("", description="With wait: the last `mark`, to wait for a change.")


class Reserving(Arguments):
    case_id: CaseId
    step: str = Field(max_length=200, description="The step's name.")
    round: int = Field(1, ge=1, description="Its round.")
    worker: str = Field(min_length=1, max_length=256, description="A name that only you use.")
    seconds: int = Field(60, ge=0, le=600, description="For how long. 0 gives it up.")


class ListingRecords(Arguments):
    process: str = Field(description="The name of a register, such as vendors.")
    key: str = Field("", description="Only the record with this key.")
    search: str = Field("", description="A part of a record's key or name.")
    limit: int = Field(
        case_json.PAGE_SIZE, ge=1, le=case_json.MAX_PAGE_SIZE, description="The size of a page."
    )
    page: str = Field("", description="The `next_page` of the last call.")


class Reporting(Arguments):
    report: str = Field("", description="Its name, such as open_orders. Omit it to list them.")
    process: str = Field("", description="Needed only if several have a report of this name.")
    as_of: str = Field("", description="At the end of this day, as 2027-01-31. By default today.")
    since: str = Field("", description="The first day, for a report that takes one.")
    limit: int = Field(
        case_json.PAGE_SIZE, ge=1, le=case_json.MAX_PAGE_SIZE, description="The rows of a page."
    )
    page: str = Field("", pattern="^[0-9]{0,9}$", description="The `next_page` of the last call.")


class Importing(Arguments):
    records: list[Json] = Field(max_length=MAX_RECORDS)
    check: bool = False


A = TypeVar("A", bound=Arguments)


def schema_of(model: type[Arguments]) -> Json:
    """JSON Schema with no `$ref`, on which some clients break."""
    source = model.model_json_schema()
    definitions = source.pop("$defs", {})

    def plain(schema: Json) -> Json:
        if "$ref" in schema:
            return plain(definitions[schema["$ref"].rpartition("/")[2]])
        kept = {k: v for k, v in schema.items() if k != "title" and v not in (None, "")}
        if "properties" in kept:
            kept["properties"] = {name: plain(each) for name, each in kept["properties"].items()}
        if "items" in kept:
            kept["items"] = plain(kept["items"])
        return kept

    return plain(source)


def read_arguments(model: type[A], given: Json) -> A:
    """Language models write null for an argument that they mean to leave out."""
    try:
        return model.model_validate({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        names = ", ".join(model.model_fields) or "none"
        raise BadRequest(f"{describe_errors(error)}. The arguments are: {names}.") from None
