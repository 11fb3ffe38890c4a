"""`stepsign register`, and the sheets that it reads."""
