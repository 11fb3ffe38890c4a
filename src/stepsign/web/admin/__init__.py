"""An admin's pages."""
