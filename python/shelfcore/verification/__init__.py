"""Which parts of a promotional display a photo shows."""
