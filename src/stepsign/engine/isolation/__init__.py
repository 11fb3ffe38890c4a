"""Running a function in a child process, where it can be stopped."""
