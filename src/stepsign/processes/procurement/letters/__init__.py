"""What vendors are sent, and what they reply."""
