"""The official `anp` SDK as a supplier's agent, against a real server behind loopback HTTPS."""

import asyncio
import json
import socket
import ssl
import subprocess
from contextlib import closing, suppress

import aiohttp
import pytest
from anp.anp_crawler import ANPCrawler
from anp.authentication import create_did_wba_document

from tests.outbound.test_tls import certificate
from tests.paths import ROOT
from tests.servers import STEPSIGN, Server

TRIP = ROOT / "tests/protocols/a2a/trip.py"


def certify(folder):
    """A throwaway certificate that is its own authority, and a server context that shows it."""
    (pem := folder / "localhost.pem").write_bytes(certificate("localhost"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return str(pem), context


def relay_to(port):
    async def pipe(reader, writer):
        with closing(writer), suppress(OSError):
            while chunk := await reader.read(65_536):
                writer.write(chunk)
                await writer.drain()

    async def relay(reader, writer):
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, back_writer), pipe(back_reader, writer))

    return relay


class Supplier:
    """Its DID and key are the SDK's own work. It notes who asks for its DID document."""

    def __init__(self, folder, port):
        self.document, keys = create_did_wba_document("localhost", port, ["supplier"])
        (folder / "did.json").write_text(json.dumps(self.document))
        (folder / "supplier.pem").write_bytes(keys["key-1"][0])
        self.sdk = ANPCrawler(str(folder / "did.json"), str(folder / "supplier.pem"))
        self.asked = []

    async def serve(self, reader, writer):
        with closing(writer):
            self.asked.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
            body = json.dumps(self.document).encode()
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n")
            writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            await writer.drain()

    async def call(self, method, **arguments):
        reply = await self.sdk.execute_tool_call(method, arguments)
        assert reply["success"], reply
        return reply["result"]


@pytest.mark.anyio
async def test_it_reads_our_description_signs_as_its_did_and_moves_a_case(tmp_path, monkeypatch):
    authority, tls = certify(tmp_path)
    trusting = ssl.create_default_context(cafile=authority)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", trusting)  # made at import
    ours, theirs = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    url = f"https://localhost:{ours.getsockname()[1]}"
    supplier = Supplier(tmp_path, theirs.getsockname()[1])
    env = {"SSL_CERT_FILE": authority, "STEPSIGN_ALLOW_HOSTS": "localhost"}
    with (
        Server(tmp_path, TRIP, "--public-url", url, port=port, env=env) as server,
        closing(await asyncio.start_server(relay_to(port), sock=ours, ssl=tls)),
        closing(await asyncio.start_server(supplier.serve, sock=theirs, ssl=tls)),
    ):
        listed, _ = await supplier.sdk.fetch_text(f"{url}/.well-known/agent-descriptions")
        (item,) = json.loads(listed["content"])["items"]
        described, tools = await supplier.sdk.fetch_text(item["@id"])
        did = json.loads(described["content"])["did"]
        assert did == f"did:wba:localhost%3A{ours.getsockname()[1]}"
        assert {"start_case", "answer_step"} <= {tool["function"]["name"] for tool in tools}

        stranger = await supplier.sdk.execute_tool_call("start_case", {})
        assert "401" in stranger["error"]
        assert not supplier.asked

        server.run("agent", "add", "supplier", "--role=clerk", "--did", supplier.document["id"])
        trip = {"city": "台北", "nights": 2, "per_night": "80 EUR"}
        case = await supplier.call("start_case", answer=trip)
        assert case["results"]["request"]["city"] == "台北"
        case = await supplier.call("answer_step", case_id=case["case_id"], answer={"proceed": True})
        assert case["state"] == "auth-required"
        assert case["open"][0]["proposal"]["total"] == "160.00 EUR"
        assert case["open"][0]["url"].startswith(url)
        assert supplier.asked[0].startswith("/supplier/")

        command = [*STEPSIGN, "discover", url.removeprefix("https://"), "--json"]
        printed = await asyncio.to_thread(
            subprocess.check_output, command, cwd=tmp_path, env=server.env
        )
        (found,) = json.loads(printed)["agents"]
        assert (found["did"], found["endpoints"]) == (did, [f"{url}/agents/trip/anp"])
