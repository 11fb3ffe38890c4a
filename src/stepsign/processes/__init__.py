"""The built-in processes, written against the public API alone."""

BESIDE_PROCUREMENT = (
    "vendors",
    "budgets",
    "invoice",
    "payment_run",
)
BUILT_IN = ("procurement", "expense", "travel", "quote", "sales", *BESIDE_PROCUREMENT)
