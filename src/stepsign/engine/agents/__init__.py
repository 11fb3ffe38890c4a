"""Other agents: finding one, and handing it a task."""
