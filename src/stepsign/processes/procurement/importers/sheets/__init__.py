"""Requisition lines and quotes from CSV and xlsx files."""
