"""The occupancy map and the episode videos of Ms. Pac-Man."""
