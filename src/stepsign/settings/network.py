"""What an admin says about discovery with no directory."""

import re
import unicodedata
from ipaddress import ip_address
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, model_validator
from pydantic_settings import NoDecode

MAX_WORD = 64

_ADDRESS = re.compile(
    r"(?:\[([0-9a-fA-F:.]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63})):(\d{1,5})", re.ASCII
)
_DID_KEY = re.compile(r"did:key:z6Mk[1-9A-HJ-NP-Za-km-z]{44}")


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def address(text: str) -> Address:
    found = _ADDRESS.fullmatch(text.strip())
    if not found or int(found[3]) > 65535:
        raise ValueError("write HOST:PORT, such as 127.0.0.1:8468 or [::1]:8468")
    return Address(found[1] or found[2], int(found[3]))


def peer_address(text: str) -> Address:
    if not (found := address(text)).port:
        raise ValueError("give the port on which that node listens, not 0")
    return found


def capability(text: str) -> str:
    """One spelling, whatever the case and width in which it was typed."""
    word = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()
    if not 0 < len(word) <= MAX_WORD or not word.isprintable():
        raise ValueError(f"a capability is 1 to {MAX_WORD} printable characters, such as quote")
    return word


def _own_address(text: str) -> str:
    host = address(text).host
    try:
        ip_address(host)
    except ValueError:
        raise ValueError("name an IP address of this machine, such as 127.0.0.1:8468") from None
    return text


def _peer(text: str) -> str:
    return str(peer_address(text))


def _did_key(text: str) -> str:
    if not _DID_KEY.fullmatch(text):
        raise ValueError("give a did:key, as stepsign discover --capability WORD shows it")
    return text


def words_of(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Capability = Annotated[str, AfterValidator(capability)]
DidKeys = Annotated[
    list[Annotated[str, AfterValidator(_did_key)]], NoDecode, BeforeValidator(words_of)
]


class NetworkSettings(BaseModel, extra="forbid"):
    bind: Annotated[str, AfterValidator(_own_address)] | None = None
    bootstrap: Annotated[
        list[Annotated[str, AfterValidator(_peer)]], NoDecode, BeforeValidator(words_of)
    ] = []
    publish: bool = False

    @model_validator(mode="after")
    def _publishes_from_a_node(self) -> Self:
        if self.publish and not self.bind:
            raise ValueError("publish needs bind, the address on which this node listens")
        return self
