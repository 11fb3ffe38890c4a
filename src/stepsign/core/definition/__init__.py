"""What an author declares: processes, steps, and what steps need."""
