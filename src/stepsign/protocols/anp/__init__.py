"""ANP: descriptions, discovery and JSON-RPC."""
