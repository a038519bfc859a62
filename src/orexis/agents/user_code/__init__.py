"""Enforces the hook contracts on users' theories and models. Built-in classes run directly."""
