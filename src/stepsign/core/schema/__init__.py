"""A model as fields, and those as tables."""
