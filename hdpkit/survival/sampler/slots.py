"""Between time bins and slots: events and exposure one way, and hazards the other."""

import math

import numpy as np

from hdpkit.jit import subroutine
from hdpkit.survival.sampler.cells import cell_base
from hdpkit.survival.sampler.metropolis import RANDOM_WALK_RATE, accepts, tuned
from hdpkit.survival.sampler.records import MULTIPLIER, WIDTH, Design, Latent, State


@subroutine
def copy_bins(design: Design, latent: Latent, state: State, group: int) -> None:
    """Under the adaptive kernel an event's slot is its bin."""
    for row in range(3):
        state.event_basis[group, row] = 0.0
    for slot in range(len(design.basis)):
        state.slot_exposure[group, slot] = latent.exposure[group, slot]
        state.counts[group, slot + 1] = state.counts[group, slot] + latent.events[group, slot]
        for row in range(3):
            state.event_basis[group, row] += latent.events[group, slot] * design.basis[slot, row]


@subroutine
def spread_cells(design: Design, state: State, group: int) -> None:
    """The hazard under the adaptive kernel."""
    pool = group // design.pool_size
    for cell in range(state.cell_count[pool]):
        start, stop = state.starts[pool, cell], state.starts[pool, cell + 1]
        height = state.mass[group, cell] / cell_base(design, start, stop)
        for slot in range(start, stop):
            state.hazard[group, slot] = height * state.sums[state.side[group], group, slot, MULTIPLIER]


@subroutine
def allot_events(design: Design, latent: Latent, state: State, group: int, rng: np.random.Generator) -> None:
    """Under a classical kernel an event's slot is drawn in proportion to k(T, y_j) mu_gj."""
    kernel, counts, running = state.kernel[group // design.pool_size], state.counts[group], state.slot_work
    slots, bins = kernel.shape
    for slot in range(slots):
        exposure = 0.0
        for index in range(bins):
            exposure += kernel[slot, index] * latent.exposure[group, index]
        state.slot_exposure[group, slot], counts[slot + 1] = exposure, 0
    for index in range(bins):
        if latent.events[group, index] == 0:
            continue
        total = 0.0
        for slot in range(slots):
            total += kernel[slot, index] * state.mass[group, slot]
            running[slot] = total
        for _ in range(latent.events[group, index]):
            target, low, high = total * rng.random(), 0, slots - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if running[middle] > target else (middle + 1, high)
            counts[low + 1] += 1
    for slot in range(slots):
        counts[slot + 1] += counts[slot]
    state.event_basis[group, 0] = counts[slots]


@subroutine
def mix_kernels(design: Design, state: State, group: int) -> None:
    """The hazard under a classical kernel."""
    kernel, hazard = state.kernel[group // design.pool_size], state.hazard[group]
    scale = math.exp(state.trend[group, 0]) * len(kernel)
    for index in range(len(hazard)):
        hazard[index] = 0.0
    for slot in range(len(kernel)):
        weight = scale * state.mass[group, slot]
        for index in range(len(hazard)):
            hazard[index] += weight * kernel[slot, index]


@subroutine
def _try_width(design: Design, latent: Latent, state: State, pool: int, position: float) -> float:
    """Set the pool's kernel between the two nearest tabulated widths, and return the log likelihood."""
    below = min(int(position), len(design.kernels) - 2)
    kernel, narrow, wide, share = (
        state.kernel[pool],
        design.kernels[below],
        design.kernels[below + 1],
        position - below,
    )
    for slot in range(kernel.shape[0]):
        for index in range(kernel.shape[1]):
            kernel[slot, index] = (1.0 - share) * narrow[slot, index] + share * wide[slot, index]
    log_likelihood = 0.0
    for group in range(pool * design.pool_size, (pool + 1) * design.pool_size):
        mix_kernels(design, state, group)
        for index in range(kernel.shape[1]):
            log_likelihood -= state.hazard[group, index] * latent.exposure[group, index]
            if latent.events[group, index]:
                log_likelihood += latent.events[group, index] * math.log(state.hazard[group, index])
    return log_likelihood


@subroutine
def update_width(
    design: Design, latent: Latent, state: State, pool: int, gain: float, rng: np.random.Generator
) -> None:
    """A classical kernel's width given the masses, with the events' slots summed out. Its prior is log-uniform."""
    old = state.width_position[pool]
    new = old + state.steps[pool, WIDTH] * rng.standard_normal()
    accepted = False
    if 0.0 <= new <= len(design.kernels) - 1:
        log_ratio = _try_width(design, latent, state, pool, new) - _try_width(
            design, latent, state, pool, old
        )
        accepted = accepts(log_ratio, rng)
    if accepted:
        state.width_position[pool] = new
        _try_width(design, latent, state, pool, new)
    state.steps[pool, WIDTH] = tuned(state.steps[pool, WIDTH], accepted, RANDOM_WALK_RATE, gain)
