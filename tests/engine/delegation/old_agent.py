"""An agent on a2a-sdk 0.3 and its default handler. It asks one question twice. Prints its URL."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from a2a import types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler, JSONRPCHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.utils import new_agent_text_message, new_task

heard = {}


class Painter(AgentExecutor):
    async def execute(self, context, queue):
        task = context.current_task or new_task(context.message)
        if not context.current_task:
            await queue.enqueue_event(task)
        updater = TaskUpdater(queue, task.id, task.context_id)
        await updater.start_work()
        said = heard.setdefault(task.id, [])
        said.append(context.get_user_input())
        if len(said) < 3:
            await updater.requires_input(new_agent_text_message("Which colour?"), final=True)
        else:
            await updater.add_artifact([types.TextPart(text=" and ".join(said[1:]))])
            await updater.complete()

    async def cancel(self, context, queue):
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(card, 200 if self.path == "/.well-known/agent.json" else 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        method = {
            "message/send": rpc.on_message_send,
            "tasks/get": rpc.on_get_task,
            "tasks/cancel": rpc.on_cancel_task,
        }[body["method"]]
        request = types.A2ARequest.model_validate(body).root
        self.reply(asyncio.run_coroutine_threadsafe(method(request), loop).result())

    def reply(self, model, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(model.model_dump_json(exclude_none=True).encode())


server = HTTPServer(("127.0.0.1", 0), Handler)
card = types.AgentCard(
    name="painter",
    description="Paints.",
    url=f"http://127.0.0.1:{server.server_port}",
    version="1",
    capabilities=types.AgentCapabilities(),
    default_input_modes=["text"],
    default_output_modes=["text"],
    skills=[],
)
rpc = JSONRPCHandler(card, DefaultRequestHandler(Painter(), InMemoryTaskStore()))
loop = asyncio.new_event_loop()
threading.Thread(target=server.serve_forever, daemon=True).start()
print(card.url, flush=True)
loop.run_forever()
