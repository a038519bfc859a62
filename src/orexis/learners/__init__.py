"""Learners of action values. They are independent of the theory that provides the reward."""
