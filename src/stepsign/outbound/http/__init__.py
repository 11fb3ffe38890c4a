"""HTTP requests to URLs that callers gave."""
