"""Who is calling: accounts, tokens, sessions and DIDs."""
