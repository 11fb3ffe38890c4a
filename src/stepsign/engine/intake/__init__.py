"""From a message to its case and its command."""
