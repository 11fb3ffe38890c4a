"""The process `invoice`: an invoice or credit note that arrives by itself."""
