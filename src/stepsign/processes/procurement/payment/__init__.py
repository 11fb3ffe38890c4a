"""Steps 15 and 16: matching invoices and working out what to pay."""
