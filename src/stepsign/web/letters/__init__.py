"""The page behind a letter's link, and the buttons for a case's letters."""
