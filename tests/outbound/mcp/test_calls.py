import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta

import pytest
from pydantic import BaseModel, RootModel

from stepsign import Case, LiveCase, Process, ToolError
from stepsign.core.errors import StepsignError
from stepsign.outbound.mcp.client import Tools
from stepsign.settings.model import load_settings
from stepsign.testing import Harness

HEADERS = {"Authorization": "Bearer toolbox-secret"}


class Stock(BaseModel):
    count: int
    pid: int = 0


@contextmanager
def connected(**server):
    tools = Tools(load_settings([], {"mcpServers": {"box": server}}, ambient=False).mcp_servers)

    def call(tool, result=Stock, seconds=60, server="box", **arguments):
        return runner.run(tools.call(server, tool, arguments, result, seconds))

    with asyncio.Runner() as runner:
        call.run, call.tools = runner.run, tools
        try:
            yield call
        finally:
            runner.run(tools.close())


@contextmanager
def listening(toolbox, port=0):
    with socket.create_server(("127.0.0.1", port)) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        child = subprocess.Popen([toolbox["command"], *toolbox["args"], str(fd)], pass_fds=[fd])
    try:
        yield port
    finally:
        child.kill()
        child.wait()


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture(scope="module")
def url(toolbox):
    with listening(toolbox) as port:
        yield f"http://127.0.0.1:{port}/mcp"


@pytest.fixture(scope="module", params=["stdio", "http"])
def call(request, toolbox):
    if request.param == "stdio":
        server = toolbox | {"env": {"KEY": "toolbox-secret"}}
    else:
        server = {"type": "http", "url": request.getfixturevalue("url"), "headers": HEADERS}
    with connected(**server) as call:
        yield call


def test_calls_at_once_share_a_connection_and_get_their_own_results(call):
    async def many():
        calls = (call.tools.call("box", "stock", {"count": n}, Stock, 60) for n in range(10))
        return await asyncio.gather(*calls)

    found = call.run(many())
    assert [stock.count for stock in found] == list(range(10))
    assert len({stock.pid for stock in found}) == 1


def test_json_in_text_is_read(call):
    assert call("say", texts=['{"count": 3}']).count == 3
    assert call("wrapped").count == 7
    assert call("say", RootModel[list[int]], texts=["1", "2"]).root == [1, 2]


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("say", {"texts": ['{"count": "many"}']}, "wrong shape: count: .*integer"),
        ("say", {"texts": ["{}"]}, "wrong shape: count: Field required"),
        ("say", {"texts": ["plenty"]}, "wrong shape: result: .*object"),
        ("say", {"texts": []}, "wrong shape"),
        ("say", {"texts": ["["], "times": 50_000}, "wrong shape"),
        ("say", {"texts": ["x"], "times": 1_000_001}, "over 1,000,000 bytes|no answer"),
        ("say", {"texts": ["bad key toolbox-secret"], "error": True}, r"error: bad key \*\*\*"),
        ("say", {"texts": ["no "], "error": True, "times": 9999}, "reported an error"),
        ("absent", {}, "Unknown tool"),
        ("stock", {"server": "erp"}, "no MCP server erp. mcp_servers names: box"),
    ],
)
def test_a_bad_result_is_explained_and_the_connection_kept(call, tool, arguments, words):
    pid = call("stock").pid
    with pytest.raises(ToolError, match=words) as raised:
        call(tool, **arguments)
    assert len(str(raised.value)) < 600 and call("stock").pid == pid


def test_a_timeout_spares_other_calls(call):
    async def both():
        calls = [call.tools.call("box", "stall", {}, Stock, seconds) for seconds in (0.1, 0.5)]
        return await asyncio.gather(*calls, return_exceptions=True)

    call("stock")
    first, second = call.run(both())
    assert str(first) == "The tool stall of the MCP server box gave no answer within 0.1 s."
    assert "within 0.5 s" in str(second) and call("stock").count == 7


def test_a_program_gets_its_own_env_only_and_is_replaced_if_it_dies_idle(toolbox, monkeypatch):
    monkeypatch.setenv("STEPSIGN_MODEL_KEY", "ours")
    with connected(**toolbox, env={"KEY": "theirs"}) as call:
        seen = call("environment", RootModel[dict[str, str]]).root
        assert seen["KEY"] == "theirs" and "STEPSIGN_MODEL_KEY" not in seen
        first = call("stock").pid
        os.kill(first, signal.SIGKILL)
        while alive(first):
            call.run(asyncio.sleep(0.05))
        call.run(asyncio.sleep(0.05))
        second = call("stock").pid
    assert second != first and not alive(second)


def test_an_http_server_that_dies_mid_call_is_reached_again(toolbox, tmp_path):
    with (
        listening(toolbox) as port,
        connected(url=f"http://127.0.0.1:{port}/mcp", headers=HEADERS) as call,
    ):
        with pytest.raises(ToolError, match="the server stopped"):
            call("die_once", marker=tmp_path / "died")
        with listening(toolbox, port):
            assert call("stock").count == 7


def test_a_server_that_is_out_of_reach_is_explained(url):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for server, words in [
            ({"command": "no-such-program"}, "started: No such file"),
            ({"command": sys.executable, "args": ["-c", ""]}, "started: it exited"),
            ({"url": f"http://127.0.0.1:{unheard.getsockname()[1]}"}, "reached: check its url"),
            ({"url": url}, "reached: HTTP 401"),
        ]:
            with connected(**server) as call, pytest.raises(ToolError, match=words):
                call("stock")


def test_a_program_that_never_speaks_times_out():
    mute = {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}
    with connected(**mute) as call, pytest.raises(ToolError, match="no answer within"):
        call("stock", seconds=0.3)


class Ask(BaseModel):
    marker: str


def test_an_effect_is_tried_again_after_its_server_dies_mid_call(toolbox, tmp_path):
    shop = Process("shop")
    asked = shop.ask("ask", Ask)

    def plan(case: Case) -> Ask:
        return case[asked]

    @shop.effect("stock", plan=plan)
    async def stock(case: LiveCase, key: str, plan: Ask) -> Stock:
        return await case.call_tool("box", "die_once", plan.model_dump(), Stock, timeout=50)

    with Harness(shop, mcp_servers={"box": toolbox}) as harness:
        agent = harness.agent("bot")
        case_id = agent.open({"marker": str(tmp_path / "died")}).case_id
        assert "server stopped" in agent.send(case_id, {"proceed": True}).text
        harness.advance(timedelta(seconds=5))
        done = agent.get(case_id)
        assert done.state == "completed" and alive(done.results["stock"]["pid"])
    assert not alive(done.results["stock"]["pid"])


def test_the_setting_is_read_from_file_and_environment_and_hides_secrets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stepsign.toml").write_text('[mcpServers.a]\ncommand="a"\nenv={Key="hush"}')
    monkeypatch.setenv("STEPSIGN_MCP_SERVERS", '{"B": {"url": "http://127.0.0.1/?key=hush"}}')
    settings = load_settings([], {})
    assert list(settings.mcp_servers) == ["a", "B"] and "hush" not in repr(settings)
    with pytest.raises(StepsignError, match=r"mcp_servers\.c: .*either command or url"):
        load_settings([], {"mcp_servers": {"c": {}}})
