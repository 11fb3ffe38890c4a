"""Budgets by cost centre and year, and how an award is held against them."""
