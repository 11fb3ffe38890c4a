"""What every HTTP route shares: limits on input, the server's own address, and who is calling."""
