"""Invoices and credit notes from XML, PDFs and QR codes."""
