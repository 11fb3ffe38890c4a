"""Logging in with an account of the company: at an OpenID provider, or in a host application."""
