"""Files that come in: requisition sheets, quote sheets and e-invoices."""
