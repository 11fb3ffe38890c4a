"""What each operation takes, as models and as JSON Schema."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema

from stepsign.core.errors import BadRequest, describe_errors
from stepsign.core.hashing import Json
from stepsign.engine.record_import import MAX_RECORDS
from stepsign.engine.views import case_json

WAIT_SECONDS = 45  # for an effect: many clients give up on a call after 60
MAX_FILES = 100


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Attachment(Arguments):
    name: str = Field(min_length=1, description="The file's name. The answer refers to it by this.")
    base64: str = Field(description="Its bytes, in base64.")
    media_type: str = Field("", description="Such as application/pdf. By default, from the name.")


CaseId = Annotated[str, Field(min_length=1, description="The case, as an earlier call named it.")]
Answer = Annotated[Any, WithJsonSchema({"anyOf": [{"type": "object"}, {"type": "string"}]})]


class Sending(Arguments):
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
        'A gate takes {"proceed": true}. A step marked free_text also takes plain words.'
    )


class Getting(Arguments):
    case_id: CaseId
    wait: bool = Field(
        False, description=f"If the server is working on it, wait up to {WAIT_SECONDS} seconds."
    )


class Canceling(Arguments):
    case_id: CaseId
    reason: str = Field("", max_length=2_000, description="Why, for the record.")


class Counting(Arguments):
    process: str = Field("", description="Only cases of this process.")
    state: str = Field(
        "", description="Only cases in this state.", json_schema_extra={"enum": [*case_json.STATES]}
    )
    step: str = Field("", description="Only cases in which this step is open.")


class Listing(Counting):
    search: str = Field("", description="Words of the headline, the opener or the id.")
    limit: int = Field(
        case_json.PAGE_SIZE, ge=1, le=case_json.MAX_PAGE_SIZE, description="The size of a page."
    )
    page: str = Field("", description="The `next_page` of the last call.")


class ListingRecords(Arguments):
    process: str = Field(description="The name of a register, such as vendors.")
    key: str = Field("", description="Only the record with this key.")
    search: str = Field("", description="A part of a record's key or name.")
    limit: int = Field(
        case_json.PAGE_SIZE, ge=1, le=case_json.MAX_PAGE_SIZE, description="The size of a page."
    )
    page: str = Field("", description="The `next_page` of the last call.")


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
