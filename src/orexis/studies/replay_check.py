"""Verifies that a restored agent repeats the evaluation that was stored with its run."""

from collections.abc import Mapping
from contextlib import closing

import numpy as np
import pyarrow.parquet as pq

from orexis.core.arrays import Array
from orexis.errors import OrexisError
from orexis.storage.job_store import get_platform
from orexis.studies.completed_run import STEPS_FILE, CompletedRun
from orexis.studies.condition import Condition
from orexis.studies.trainer import Trainer

RELATIVE_TOLERANCE = 1e-4
MAX_MISMATCH_FRACTION_ELSEWHERE = 0.1
"""On another platform, rounding can change a near-tie and with it the rest of an episode."""


def verify_stored_evaluation(condition: Condition, run: CompletedRun) -> None:
    """Restore `run` under `condition` and repeat its first evaluation block, or raise."""
    with closing(Trainer(condition, run.seed)) as trainer:
        trainer.set_state(run.read_state())
        actual = next(trainer.evaluate_blocks(records_steps=True)).step_columns
    episode_count = int(actual["episode"][-1]) + 1
    allowed_count = 0.0
    if any(run.stored.record.get(key) != value for key, value in get_platform().items()):
        # A later episode's random draws depend on when the earlier ones ended.
        episode_count = min(episode_count, condition.learner.games)
        allowed_count = MAX_MISMATCH_FRACTION_ELSEWHERE * episode_count
    path = run.stored.get_verified_path(STEPS_FILE)
    table = pq.read_table(path, filters=[("episode", "<", episode_count)], use_threads=False)
    expected = {name: table[name].to_numpy() for name in table.column_names}
    mismatches = _find_mismatches(actual, expected, episode_count)
    if len(mismatches) > allowed_count:
        episode = min(mismatches)
        raise OrexisError(
            f"the restored agent does not repeat its stored evaluation: {len(mismatches)} of "
            f"{episode_count} episodes differ, first in {mismatches[episode]} of "
            f"episode {episode}. "
            "Either the code has changed, the agent keeps state outside its attributes, or the "
            "environment is not determined by its seed."
        )


def _find_mismatches(
    actual: Mapping[str, Array], expected: Mapping[str, Array], episode_count: int
) -> dict[int, str]:
    """Return what differs in each of the first `episode_count` episodes that does not repeat."""
    actual_lengths = np.bincount(actual["episode"])[:episode_count]
    expected_lengths = np.bincount(expected["episode"], minlength=episode_count)
    mismatches = dict.fromkeys(
        np.flatnonzero(actual_lengths != expected_lengths).tolist(), "the length"
    )
    same_length = np.flatnonzero(actual_lengths == expected_lengths)
    actual_rows, expected_rows = (
        np.isin(columns["episode"], same_length) for columns in (actual, expected)
    )
    episodes = expected["episode"][expected_rows]
    for name, column in expected.items():
        expected_values = column[expected_rows].astype(float)
        if name in actual:
            scale = np.abs(np.nan_to_num(expected_values, posinf=0, neginf=0)).max(initial=0)
            is_equal = np.isclose(
                actual[name][actual_rows],
                expected_values,
                RELATIVE_TOLERANCE,
                RELATIVE_TOLERANCE * scale / 10,
                equal_nan=True,
            )
        else:  # a reward part or a readout that was never given
            is_equal = np.nan_to_num(expected_values) == 0
        for episode in np.unique(episodes[~is_equal]).tolist():
            mismatches.setdefault(episode, f"the column {name!r}")
    return mismatches
