"""Work that waits: jobs, kept events and schedules."""
