"""Figures and videos that are specific to one world or one paper."""
