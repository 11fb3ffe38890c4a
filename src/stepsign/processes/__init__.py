"""The built-in processes, written against the public API alone."""

BUILT_IN = ("procurement", "expense", "travel", "quote", "sales")
