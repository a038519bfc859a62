"""The rollout loop, its recorders, and diagnostics that run it on synthetic data."""
