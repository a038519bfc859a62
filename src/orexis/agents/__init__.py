"""Agents: a theory combined with a learner, or a model with its own learning rule."""
