"""The interactive client of `stepsign run`, for any A2A agent."""
