"""User code: loading, fingerprints, trust, serialization and error messages."""
