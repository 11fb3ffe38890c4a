"""What the pages say first: of a purchase, of each step that is signed, and in lists."""
