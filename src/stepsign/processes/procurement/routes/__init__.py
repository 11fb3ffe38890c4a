"""The short routes: a reorder and a direct purchase."""
