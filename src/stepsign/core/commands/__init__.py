"""What can be asked of a case, and the rule that decides each."""
