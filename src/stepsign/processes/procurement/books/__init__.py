"""What purchases, invoices and payment runs post, and how that is read."""
