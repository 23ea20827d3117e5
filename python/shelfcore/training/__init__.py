"""The one training loop that every network uses. Only `config` and `model_card` avoid torch."""
