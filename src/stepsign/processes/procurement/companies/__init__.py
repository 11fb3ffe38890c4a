"""When two names stand for one company."""
