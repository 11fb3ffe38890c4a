"""What every HTTP route shares: limits on input, error statuses and the server's own address."""
