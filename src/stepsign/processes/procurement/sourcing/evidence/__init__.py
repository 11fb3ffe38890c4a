"""What shows that a vendor really stated a price and its terms."""
