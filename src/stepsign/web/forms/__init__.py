"""A step's form as HTML, and back."""
