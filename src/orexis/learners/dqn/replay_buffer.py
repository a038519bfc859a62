"""The replay buffer, which computes n-step returns when it samples."""

import math
from typing import Any, NamedTuple

import numpy as np

from orexis.core.arrays import Array, Floats, Ints, Mask
from orexis.jit.intrinsics import copy_floats, prefetch_floats
from orexis.jit.kernels import compile_kernel

# The step types. A FINAL_OBSERVATION slot has no action: it is where a truncated episode ended.
NONTERMINAL, TERMINAL, FINAL_OBSERVATION = range(3)
# The columns of `transition_fields`.
ACTION, REWARD, STEP_TYPE, BIAS_CHANGED_ACTION = range(4)
FIELD_COUNT = 4

_PREFETCH_DISTANCE = 8


class Batch(NamedTuple):
    """The target of each Q(inputs, action) is `returns + discounts * max Q(next_inputs)`."""

    inputs: Array
    next_inputs: Array
    actions: Array
    returns: Array
    discounts: Array


def allocate_batch(row_count: int, row_size: int) -> Batch:
    """Return a zeroed batch of `row_count` transitions with `row_size` inputs each."""
    return Batch(
        inputs=_allocate_aligned((row_count, row_size), np.float32),
        next_inputs=_allocate_aligned((row_count, row_size), np.float32),
        actions=_allocate_aligned((row_count,), np.int32),
        returns=_allocate_aligned((row_count,), np.float32),
        discounts=_allocate_aligned((row_count,), np.float32),
    )


def _allocate_aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Return 4-byte values on a 64-byte boundary, which JAX reads without copying."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, dtype)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + size].reshape(shape)


class ReplayBuffer:
    """A ring buffer for each lane, so that consecutive slots are consecutive steps."""

    def __init__(self, capacity: int, lane_count: int, row_size: int) -> None:
        slot_count = capacity // lane_count
        self.inputs = np.zeros((lane_count, slot_count, row_size), np.float32)
        self.transition_fields = np.zeros((lane_count, slot_count, FIELD_COUNT), np.float32)
        self.write_counts = np.zeros(lane_count, np.int64)

    def add_steps(
        self,
        mask: Mask,
        inputs: Floats,
        actions: Ints,
        reward: Floats,
        terminated: Mask,
        bias_changed_action: Mask,
    ) -> None:
        """Append one step to each lane of `mask`."""
        _append_slots(
            self.inputs,
            self.transition_fields,
            self.write_counts,
            mask,
            np.ascontiguousarray(inputs, np.float32),
            actions,
            reward,
            terminated,
            bias_changed_action,
        )

    def add_final_observations(self, mask: Mask, inputs: Floats) -> None:
        """Append the `inputs` that followed the last step to each truncated lane of `mask`."""
        lanes, no_lanes = np.flatnonzero(mask), np.zeros_like(mask)
        slots = self.write_counts[lanes] % self.inputs.shape[1]
        self.add_steps(
            mask, inputs, np.zeros(len(mask), int), np.zeros(len(mask)), no_lanes, no_lanes
        )
        self.transition_fields[lanes, slots, STEP_TYPE] = FINAL_OBSERVATION

    def get_stored_inputs(self) -> Floats:
        """Return the inputs of every slot that has been written, as rows."""
        return self.inputs[np.arange(self.inputs.shape[1]) < self.write_counts[:, None]]

    def sample_batch(
        self, batch: Batch, n_step: int, discount: float, rng: np.random.Generator
    ) -> None:
        """Fill `batch` with uniformly sampled transitions. Every lane must have two steps."""
        draws = rng.random((2, len(batch.actions)))
        _sample_transitions(
            self.inputs, self.transition_fields, self.write_counts, draws, n_step, discount, *batch
        )


@compile_kernel
def _append_slots(
    stored_inputs: Array,
    fields: Array,
    write_counts: Array,
    mask: Mask,
    inputs: Array,
    actions: Ints,
    reward: Floats,
    terminated: Mask,
    bias_changed_action: Mask,
) -> None:
    _, slot_count, row_size = stored_inputs.shape
    for lane in np.flatnonzero(mask):
        slot = write_counts[lane] % slot_count
        output_index = (lane * slot_count + slot) * row_size
        copy_floats(inputs, lane * row_size, stored_inputs, output_index, row_size)
        fields[lane, slot, ACTION] = actions[lane]
        fields[lane, slot, REWARD] = reward[lane]
        fields[lane, slot, STEP_TYPE] = TERMINAL if terminated[lane] else NONTERMINAL
        fields[lane, slot, BIAS_CHANGED_ACTION] = bias_changed_action[lane]
        write_counts[lane] += 1


@compile_kernel
def _sample_transitions(
    stored_inputs: Array,
    fields: Array,
    write_counts: Array,
    draws: Array,
    n_step: int,
    discount: float,
    inputs: Array,
    next_inputs: Array,
    actions: Array,
    returns: Array,
    discounts: Array,
) -> None:
    # Cache misses dominate the time, so each of three passes prefetches what is read next.
    lane_count, slot_count = fields.shape[:2]
    row_count, row_size = inputs.shape
    lanes, first_slots, last_slots = np.empty((3, row_count), np.int64)
    for row in range(row_count):
        lane = lanes[row] = int(draws[0, row] * lane_count)
        oldest = max(0, write_counts[lane] - slot_count)
        first_slots[row] = oldest + int(draws[1, row] * (write_counts[lane] - 1 - oldest))
        field_index = (lane * slot_count + first_slots[row] % slot_count) * FIELD_COUNT
        prefetch_floats(fields, field_index, FIELD_COUNT * (n_step + 1))
    for row in range(row_count):
        lane, first = lanes[row], first_slots[row]
        newest = write_counts[lane] - 1
        if fields[lane, first % slot_count, STEP_TYPE] == FINAL_OBSERVATION:
            first += 1 if first + 1 < newest else -1
        slot = first_slots[row] = first % slot_count
        actions[row] = fields[lane, slot, ACTION]
        total, weight = 0.0, 1.0
        for _ in range(min(n_step, newest - first)):
            total += weight * fields[lane, slot, REWARD]
            weight *= 0.0 if fields[lane, slot, STEP_TYPE] == TERMINAL else discount
            slot = slot + 1 if slot + 1 < slot_count else 0
            # The reward of an action that the bias chose is not evidence about the greedy policy.
            is_off_policy = fields[lane, slot, BIAS_CHANGED_ACTION]
            if weight == 0 or is_off_policy or fields[lane, slot, STEP_TYPE] == FINAL_OBSERVATION:
                break
        returns[row], discounts[row], last_slots[row] = total, weight, slot
    for row in range(row_count):
        later_row = min(row + _PREFETCH_DISTANCE, row_count - 1)
        for slots, output in ((first_slots, inputs), (last_slots, next_inputs)):
            later_index = (lanes[later_row] * slot_count + slots[later_row]) * row_size
            prefetch_floats(stored_inputs, later_index, row_size)
            source_index = (lanes[row] * slot_count + slots[row]) * row_size
            copy_floats(stored_inputs, source_index, output, row * row_size, row_size)
