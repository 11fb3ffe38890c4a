"""`stepsign did`."""

import asyncio
import os
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from stepsign.auth.did import did_key, documents, own_did, public_key_of
from stepsign.auth.did.fetch import fetch_document
from stepsign.cli.common import Db, PublicUrl, settings_with
from stepsign.cli.database import writing
from stepsign.core.errors import StepsignError
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.settings.model import cipher_of
from stepsign.store.identity.secrets import signing_key

did = typer.Typer()

KeyFile = Annotated[Path, typer.Option("--key", metavar="FILE", help="The private key, as PEM.")]


@did.command()
def new(path: KeyFile) -> None:
    """Write a new private key, and print its did:key."""
    key = Ed25519PrivateKey.generate()
    try:
        with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    except FileExistsError:
        raise StepsignError(f"--key: {path} exists and was left alone. Name a new file.") from None
    except OSError as error:
        raise StepsignError(f"--key: cannot write {path}: {error.strerror}.") from None
    print(did_key(key.public_key()))


@did.command()
def sign(path: KeyFile, message_file: Path) -> None:
    """Print the Ed25519 signature of a file's bytes, in base64."""
    key = None
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = load_pem_private_key(_read(path), None)
    if not isinstance(key, Ed25519PrivateKey):
        raise StepsignError(
            f"--key: {path} is no unencrypted Ed25519 private key in PEM. "
            "Make one: stepsign did new --key FILE"
        )
    print(b64encode(key.sign(_read(message_file))).decode())


@did.command()
def verify(
    signer: Annotated[str, typer.Argument(metavar="DID")], signature: str, message_file: Path
) -> None:
    """Exit with 0 only if a key of the DID signed the file."""
    signer, message = documents.checked(signer), _read(message_file)
    try:
        signed = b64decode("".join(signature.split()), validate=True)
    except ValueError:
        raise StepsignError("SIGNATURE: give it in base64, as `did sign` prints it.") from None
    if documents.is_hosted(signer):
        document = asyncio.run(fetch_document(SafeHttpClient(settings_with().allow_hosts), signer))
        keys = list(documents.keys_in(signer, document).values())
    else:
        keys = [public_key_of(signer)]
    for key in keys:
        if isinstance(key, Ed25519PublicKey):
            with suppress(InvalidSignature):
                key.verify(signed, message)
                print("The signature holds.")
                return
    raise StepsignError(f"No Ed25519 key of this DID made this signature for {message_file}.")


@did.command()
def show(public_url: PublicUrl = None, db: Db = None) -> None:
    """Print the DID with which the server signs its calls."""
    settings = settings_with(public_url=public_url)
    with writing(db) as connection:
        key = signing_key(connection, cipher_of(settings))
    print(own_did(key, settings.url))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StepsignError(f"Cannot read {path}: {error.strerror}.") from None
