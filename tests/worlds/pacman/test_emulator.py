"""The native engine against ALE, and its events against those read from the screen."""

import json

import gymnasium
import numpy as np
import pytest
from helpers import DATA, load_trace

from orexis.errors import OrexisError
from orexis.worlds.pacman.emulator import ale, native, rom

TRUTH = json.loads((DATA / "traces" / "truth.json").read_text())


def create_raw_environment(**options):
    options_for_ale = {"sticky": 0.0, "actions": 9, "skip_frozen": False, "episode_end": "game"}
    env = gymnasium.make(
        "orexis.gym:orexis/MsPacman-v0", time_limit=10**6, **options_for_ale | options
    )
    return env.unwrapped


def assert_same_as_ale(actions):
    env, reference_emulator = create_raw_environment(frame_skip=1), ale.create_ale()
    moves = reference_emulator.getMinimalActionSet()
    assert env.reset(seed=0)[0].tobytes() == reference_emulator.getRAM().tobytes()
    for frame, action in enumerate(actions):
        ram, points, terminated, _, _ = env.step(action)
        assert points == reference_emulator.act(moves[action]), frame
        assert ram.tobytes() == reference_emulator.getRAM().tobytes(), frame
        assert terminated == reference_emulator.game_over(), frame


@pytest.mark.parametrize("name", TRUTH)
def test_ram_matches_ale_on_every_frame_of_trace(name):
    assert_same_as_ale(load_trace(name))


@pytest.mark.parametrize("repeat_count", [1, 7, 30])
def test_ram_matches_ale_in_random_play(repeat_count):
    assert_same_as_ale(
        np.random.default_rng(repeat_count)
        .integers(9, size=4000 // repeat_count)
        .repeat(repeat_count)
    )


@pytest.mark.parametrize("skip", [1, 4])
@pytest.mark.parametrize("name", TRUTH)
def test_event_counts_match_screen(name, skip):
    env, truth = create_raw_environment(frame_skip=skip), TRUTH[name]
    env.reset(seed=0)
    steps = [env.step(action) for action in load_trace(name)[::skip]]
    assert sum(step[1] for step in steps) == truth["reward_sum"]
    assert steps[-1][2] == truth["game_over"]
    expected = {key: truth[key] for key in ("power_pellets", "ghosts", "fruit", "deaths")}
    assert steps[-1][4] == expected | {"pellets": truth["pellets"] + truth["power_pellets"]}


def test_corrupt_cached_code_is_recompiled(tmp_path, monkeypatch):
    object_code = native.load_object_code()
    monkeypatch.setattr(native, "get_cache_directory", lambda: tmp_path)
    monkeypatch.setattr(native, "_compile_rom", lambda: object_code)
    native.load_object_code()
    (cache_path,) = tmp_path.iterdir()
    cache_path.write_bytes(cache_path.read_bytes()[:-100])
    assert native.load_object_code() == object_code
    monkeypatch.setattr(native, "_compile_rom", None)
    assert native.load_object_code() == object_code


def test_other_rom_is_rejected(tmp_path, monkeypatch):
    (tmp_path / "other.bin").write_bytes(bytes(8192))
    monkeypatch.setattr(rom, "get_path", lambda: tmp_path / "other.bin")
    with pytest.raises(OrexisError, match=r"not the Ms\. Pac-Man ROM"):
        rom.load_image.__wrapped__()
