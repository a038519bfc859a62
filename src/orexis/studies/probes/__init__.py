"""Probes: trained agents evaluated again under a changed body, drug or setting."""
