"""What people use: the board, the inbox and their JSON API."""
