"""Display verification: which parts of an artwork a photo shows."""
