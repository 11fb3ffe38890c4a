"""What each case shows in lists, and the words by which it is found."""
