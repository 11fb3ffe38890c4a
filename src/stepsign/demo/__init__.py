"""`stepsign demo`: a scripted client takes a real server through one case."""
