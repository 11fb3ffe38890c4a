"""google-genai with an MCP session as its tool. A transport in this process plays Gemini."""

import asyncio
import json

import httpx
from claimant import REQUEST, URLS, next_call, report
from google import genai
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def claim(url):
    results = []

    def gemini(request):
        asked = json.loads(request.content)
        assert '"format"' not in json.dumps(asked["tools"])
        parts = (part for content in asked["contents"] for part in content["parts"])
        results[:] = [json.dumps(part) for part in parts if "functionResponse" in part]
        call = next_call(results)
        part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
        content = {"role": "model", "parts": [part]}
        return httpx.Response(200, json={"candidates": [{"content": content}]})

    http = httpx.AsyncClient(transport=httpx.MockTransport(gemini))
    options = {"base_url": url, "httpx_async_client": http}
    client = genai.Client(api_key="none", http_options=options)
    async with streamable_http_client(url) as (read, write, _), ClientSession(read, write) as mcp:
        await mcp.initialize()
        await client.aio.models.generate_content(
            model="scripted", contents=REQUEST, config={"tools": [mcp]}
        )
    return results


report(asyncio.run(claim(url)) for url in URLS)
