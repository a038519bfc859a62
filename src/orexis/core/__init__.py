"""The types and arithmetic that worlds, bodies and agents share."""
