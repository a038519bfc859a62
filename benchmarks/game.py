"""Steps per second of random play on one core: complete games, all four frames of each step."""

import time

import ale_py
import gymnasium
import numpy as np
from common import pin_to_one_core

ENVIRONMENT_ID = "orexis.gym:orexis/MsPacman-v0"
ALE_EQUIVALENT_OPTIONS = {"skip_frozen": False, "episode_end": "game", "actions": 9}
RNG = np.random.default_rng(0)


def measure_single_rate(env: gymnasium.Env, step_count: int) -> float:
    env.reset(seed=0)
    env.step(0)
    actions, start_time = RNG.integers(9, size=step_count).tolist(), time.perf_counter()
    for action in actions:
        if env.step(action)[2]:
            env.reset()
    return step_count / (time.perf_counter() - start_time)


def measure_vector_rate(game_count: int, step_count: int) -> float:
    envs = gymnasium.make_vec(ENVIRONMENT_ID, game_count, **ALE_EQUIVALENT_OPTIONS)
    envs.reset(seed=0)
    actions = RNG.integers(9, size=(step_count // game_count, game_count))
    envs.step(actions[0])
    start_time = time.perf_counter()
    for row in actions:
        envs.step(row)
    return actions.size / (time.perf_counter() - start_time)


def main() -> None:
    pin_to_one_core()
    gymnasium.register_envs(ale_py)
    ale = gymnasium.make("ALE/MsPacman-v5", obs_type="ram").unwrapped
    benchmarks = {
        "ALE, with no wrappers": lambda: measure_single_rate(ale, 10_000),
        "gymnasium.make": lambda: measure_single_rate(
            gymnasium.make(ENVIRONMENT_ID, **ALE_EQUIVALENT_OPTIONS), 300_000
        ),
        **{
            f"make_vec, {count} games": lambda count=count: measure_vector_rate(count, 1_000_000)
            for count in (8, 64, 640)
        },
    }
    rates = np.median([[rate() for rate in benchmarks.values()] for _ in range(3)], axis=0)
    for name, rate in zip(benchmarks, rates, strict=True):
        print(f"{name:<24}{rate:>10,.0f} steps/s{rate / rates[0]:>7.1f}×")


if __name__ == "__main__":
    main()
