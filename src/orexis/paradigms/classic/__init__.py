"""The built-in experiments. Each file contains a protocol and its criteria."""
