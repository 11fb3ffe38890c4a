"""What the server and its effects reach other machines with."""
