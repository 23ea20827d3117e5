"""The default method: propose places for each part, fit it there, and compare the pixels."""
