"""Steps 5, 8 and 9: ranking, negotiating and awarding."""
