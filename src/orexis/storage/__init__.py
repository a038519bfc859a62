"""Results directories: atomic writes, locks, manifests and checksums."""
