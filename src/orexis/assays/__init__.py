"""Assays: agents × conditioning experiments, simulated and scored."""
