"""The inbox: where people sign, and fill in forms."""
