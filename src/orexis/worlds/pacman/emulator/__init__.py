"""The Atari 2600 without its screen: the ROM as native code, and ALE as the reference."""
