"""The process `payment_run`: from approved payables to a signed file for the bank."""
