"""The worlds that a study can name. Each entry is a subclass of `WorldSettings`."""

from orexis.plugins.registry import Registry

DEFAULT_WORLD = "pacman"

WORLDS = Registry(
    "world",
    "orexis.worlds",
    {
        "pacman": "orexis.worlds.pacman.settings:PacmanSettings",
        "craftax": "orexis.worlds.craftax.settings:CraftaxSettings",
        "gymnasium": "orexis.worlds.gymnasium.settings:GymnasiumSettings",
    },
)
