"""Writes the README's animation: the start of each default agent's median episode, side by side.

Usage: readme_animation.py STUDY_DIRECTORY OUTPUT.gif
"""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import orexis
from orexis.agents.registry import DEFAULT_STUDY_AGENTS
from orexis.reports.video import Animation, write_gif
from orexis.reports.visualizers.dashboard import (
    BACKGROUND_COLOR,
    PANEL_PALETTE,
    TEXT_COLOR,
    load_font,
)
from orexis.reports.visualizers.pacman.episode_renderer import (
    SCREEN_WIDTH,
    SCREENS_PER_SECOND,
    EpisodeRenderer,
)
from orexis.reports.visualizers.visualizer import find_visualizer

FRAME_COUNT, TITLE_HEIGHT, SHOWN_HEIGHT, MARGIN = 300, 18, 198, 3


def draw_title(text: str) -> np.ndarray:
    image = Image.new("L", (SCREEN_WIDTH, TITLE_HEIGHT), BACKGROUND_COLOR)
    draw = ImageDraw.Draw(image)
    draw.fontmode = "1"  # the values are palette indices, which cannot be blended
    draw.text((SCREEN_WIDTH / 2, TITLE_HEIGHT / 2), text, TEXT_COLOR, load_font(), "mm")
    return np.asarray(image)


def render_panels(renderer: EpisodeRenderer) -> Iterator[np.ndarray]:
    title = draw_title(renderer.run.agent)
    for screen, _ in islice(renderer.render_screens(), FRAME_COUNT):
        panel = np.vstack([title, screen[:SHOWN_HEIGHT]])
        yield np.pad(panel, [(0, 0), (MARGIN, MARGIN)], constant_values=BACKGROUND_COLOR)


def main(study_directory: str, output_path: str) -> None:
    results, palette = orexis.load(study_directory), PANEL_PALETTE.copy()
    episodes, panels = results.episodes.query("phase == 'eval'"), []
    for agent in DEFAULT_STUDY_AGENTS:
        row = find_visualizer(results).select_median_episode(episodes[episodes["agent"] == agent])
        renderer = EpisodeRenderer(
            results.find_run(agent, row["seed"]), int(row["episode"]), int(row["score"])
        )
        renderer.palette = palette
        panels.append(render_panels(renderer))
    frames = map(np.hstack, zip(*panels, strict=True))
    with Path(output_path).open("wb") as file:
        write_gif(file, Animation(frames, palette, FRAME_COUNT, SCREENS_PER_SECOND))


if __name__ == "__main__":
    main(*sys.argv[1:])
