"""MCP, over streamable HTTP and stdio. Only `routes` can be imported without loading the SDK."""
