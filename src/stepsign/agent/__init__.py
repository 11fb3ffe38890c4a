"""`stepsign work`: an agent that is an ordinary client of a server. It has no database."""
