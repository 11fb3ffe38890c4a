"""Lists of cases and the inbox, a page at a time."""
