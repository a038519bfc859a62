"""The replay buffer's n-step targets, against a plain list of steps."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from orexis.learners.dqn.replay_buffer import ReplayBuffer, allocate_batch

ONE_LANE = np.array([True])
CONTINUES = ("continues", False)


def sample_targets(history, capacity=100, n_step=3):
    """Step t has the input t and the reward t + 1. A truncation's final input is t + 0.5."""
    buffer = ReplayBuffer(capacity, 1, 1)
    for index, (end_type, is_biased) in enumerate(history):
        terminated = np.array([end_type == "terminated"])
        buffer.add_steps(
            ONE_LANE, np.array([[index]]), [index % 5], [index + 1], terminated, [is_biased]
        )
        if end_type == "truncated":
            buffer.add_final_observations(ONE_LANE, np.array([[index + 0.5]]))
    batch = allocate_batch(600, 1)
    buffer.sample_batch(batch, n_step, 0.5, np.random.default_rng(0))
    assert (batch.actions == batch.inputs[:, 0] % 5).all()
    rows = zip(
        batch.inputs[:, 0], batch.returns, batch.discounts, batch.next_inputs[:, 0], strict=True
    )
    return {
        index: (total, weight, next_input if weight else None)
        for index, total, weight, next_input in rows
    }


def compute_expected_target(history, start, n_step):
    total, weight = 0, 1
    for index in range(start, start + n_step):
        total, weight = total + weight * (index + 1), weight / 2
        if history[index][0] == "terminated":
            return total, 0, None
        if history[index][0] == "truncated":
            return total, weight, index + 0.5
        if history[index + 1][1] or (index + 2 == len(history) and history[-1][0] != "truncated"):
            break
    return total, weight, index + 1


def test_only_truncation_bootstraps():
    targets = sample_targets(
        [CONTINUES, ("terminated", False), CONTINUES, ("truncated", False), *[CONTINUES] * 4]
    )
    assert targets[0] == (1 + 2 / 2, 0, None)
    assert targets[2] == (3 + 4 / 2, 0.25, 3.5)
    assert targets[4] == (5 + 6 / 2 + 7 / 4, 0.125, 7)


def test_return_ends_before_biased_action():
    targets = sample_targets([("continues", index == 2) for index in range(7)])
    assert targets[0] == (1 + 2 / 2, 0.25, 2)
    assert targets[2] == (3 + 4 / 2 + 5 / 4, 0.125, 5)


END_TYPES = st.sampled_from(["continues", "continues", "continues", "terminated", "truncated"])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(END_TYPES, st.booleans()), min_size=2, max_size=50), st.integers(1, 4))
def test_ring_buffer_samples_exactly_the_retained_steps(history, n_step):
    slots = []
    for index, (end_type, _) in enumerate(history):
        slots += [index, None] if end_type == "truncated" else [index]
    retained_steps = [index for index in slots[-14:-1] if index is not None]
    expected = {index: compute_expected_target(history, index, n_step) for index in retained_steps}
    assert sample_targets(history, capacity=14, n_step=n_step) == expected
