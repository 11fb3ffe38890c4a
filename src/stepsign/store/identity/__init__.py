"""Who is who: accounts, deputies, DIDs and keys."""
