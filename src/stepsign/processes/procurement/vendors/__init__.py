"""Which company a name stands for."""
