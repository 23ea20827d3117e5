"""Shelf scene synthesis and display verification for retail computer vision."""
