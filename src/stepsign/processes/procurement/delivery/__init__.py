"""Steps 13 and 14: receiving and inspecting goods."""
