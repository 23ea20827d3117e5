"""EfficientDet for dense shelves. Only training and running a checkpoint import torch."""
