"""The map page, for finished runs and live topics."""
