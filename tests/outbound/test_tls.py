"""The real network layer, against a listener of the test's own."""

import asyncio
import ssl
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from stepsign.outbound.errors import FetchError
from stepsign.outbound.http.client import SafeHttpClient
from stepsign.outbound.http.transport import network
from tests.outbound.fakes import Internet

pytestmark = pytest.mark.anyio


def certificate(host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={host}"), timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return private + signed.public_bytes(pem)


class OnlyTo(httpx.AsyncBaseTransport):
    def __init__(self, port):
        self.port, self.real = port, network.__wrapped__()

    async def handle_async_request(self, request):
        assert (request.url.host, request.url.port) == ("127.0.0.1", self.port)
        return await self.real.handle_async_request(request)


async def test_the_certificate_must_be_for_the_name_and_no_proxy_is_used(tmp_path, monkeypatch):
    async def echo(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n" + await reader.readuntil(b"\r\n\r\n"))
        writer.close()

    pem = tmp_path / "shop.pem"
    pem.write_bytes(certificate("shop.test"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    async with await asyncio.start_server(echo, "127.0.0.1", 0, ssl=tls) as server:
        port = server.sockets[0].getsockname()[1]
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")  # would fail the handshake
        monkeypatch.setenv("no_proxy", "")
        names = Internet(names={"shop.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]})
        client = SafeHttpClient(["127.0.0.1"], resolver=names.resolve, wire=OnlyTo(port))
        page = await client.request("GET", f"https://shop.test:{port}/price")
        assert page.text.startswith(f"GET /price HTTP/1.1\r\nHost: shop.test:{port}")
        with pytest.raises(FetchError, match="certificate"):
            await client.request("GET", f"https://other.test:{port}/price")
