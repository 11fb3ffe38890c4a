"""A2A 1.0 and 0.3, on the official SDK's types and routes."""
