"""Valeriano and Colombini, section 3.1, agent 1."""

from orexis.theories.theory import Theory


class Vanilla(Theory):
    """The extrinsic reward only."""

    has_pure_hooks = True
