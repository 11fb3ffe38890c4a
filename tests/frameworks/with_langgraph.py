"""A LangGraph graph of a model and its tools, through langchain-mcp-adapters."""

import asyncio

from claimant import REQUEST, URLS, next_call, report
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def results(state):
    return [message.text for message in state["messages"] if message.type == "tool"]


def model(state):
    call = next_call(told := results(state))
    calls = [{"name": call[0], "args": call[1], "id": str(len(told))}] if call else []
    return {"messages": [AIMessage("", tool_calls=calls)]}


async def claim(url):
    client = MultiServerMCPClient({"stepsign": {"transport": "streamable_http", "url": url}})
    tools = await client.get_tools()
    assert all(convert_to_openai_tool(tool)["function"]["parameters"] for tool in tools)
    graph = StateGraph(MessagesState).add_node("model", model).add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    return results(await graph.compile().ainvoke({"messages": [REQUEST]}))


report(asyncio.run(claim(url)) for url in URLS)
