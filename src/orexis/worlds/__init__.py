"""Worlds: batches of environments. They are independent of theories and learners."""
