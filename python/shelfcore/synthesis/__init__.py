"""Labelled shelf scenes from cut-outs, empty shelves and reference layouts."""
