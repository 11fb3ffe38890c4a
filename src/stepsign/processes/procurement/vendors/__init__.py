"""The register of vendors, and finding a vendor in it."""
