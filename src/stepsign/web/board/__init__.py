"""The board: read-only pages that follow the cases as they move."""
