"""Learning the adaptive kernel's cells by splitting, merging and shifting, with the groups' masses integrated out.

A new cell's root mass is drawn from the root's prior times a stand-in likelihood mass^k exp(-mass r). The prior
density, which has no closed form for a generalised gamma measure, then cancels from the acceptance ratio.
"""

import math

import numpy as np

from hdpkit.jit import subroutine
from hdpkit.survival.sampler.cells import cell_base, cell_totals
from hdpkit.survival.sampler.measures import draw_atoms, draw_mass, log_marginal
from hdpkit.survival.sampler.metropolis import accepts
from hdpkit.survival.sampler.records import Design, State

FRESH = -1.0
SLOTS_PER_MOVE = 8


@subroutine
def _weigh_cell(
    design: Design, state: State, pool: int, start: int, stop: int, mass: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The root mass, drawn if it is FRESH, and the log of its posterior over its proposal density."""
    concentration, root_concentration = state.concentration[pool], state.root_concentration[pool]
    groups = range(pool * design.pool_size, (pool + 1) * design.pool_size)
    # The stand-in is the quasi-Poisson likelihood: each group counts by the inverse of its overdispersion.
    weighted_count = weighted_exposure = 0.0
    for group in groups:
        count, exposure = cell_totals(design, state, group, start, stop)
        weight = concentration / (concentration + (1.0 - design.group.discount) * exposure)
        weighted_count += weight * count
        weighted_exposure += weight * exposure
    items, base = int(weighted_count + 0.5), cell_base(design, start, stop)
    if mass == FRESH:
        jumps, discount = float(items), design.root.discount
        if discount > 0.0:
            jumps -= discount * draw_atoms(
                design.root, base, root_concentration, items, weighted_exposure, rng
            )
        mass = draw_mass(discount, base, root_concentration, jumps, weighted_exposure, rng)
    log_weight = log_marginal(design.root, base, root_concentration, items, weighted_exposure)
    log_weight += mass * weighted_exposure - items * math.log(mass)
    events = 0
    for group in groups:
        count, exposure = cell_totals(design, state, group, start, stop)
        log_weight += log_marginal(design.group, mass, concentration, count, exposure)
        events += count
    return mass, log_weight - events * math.log(base) + design.log_length_prior[stop - start]


@subroutine
def _propose_cut(starts: np.ndarray, cells: int, rng: np.random.Generator) -> tuple[int, int, int]:
    """The first cell to be replaced, how many are (0 for no move), and the cut in their place (0 for none)."""
    slots, choice = starts[cells], rng.random()
    if choice < 0.4:
        if cells == slots:
            return 0, 0, 0
        cut, cell = 1 + int(rng.random() * (slots - cells)), 0
        while cut >= starts[cell + 1]:
            cut, cell = cut + 1, cell + 1
        return cell, 1, cut
    if cells == 1:
        return 0, 0, 0
    cell = int(rng.random() * (cells - 1))
    if choice < 0.8:
        return cell, 2, 0
    return cell, 2, starts[cell] + 1 + int(rng.random() * (starts[cell + 2] - starts[cell] - 1))


@subroutine
def _log_hastings(slots: int, cells: int, gained: int) -> float:
    """A split picks one of the free edges, and the merge that undoes it one of the cuts."""
    fewer = min(cells, cells + gained)
    return gained * math.log((slots - fewer) / fewer) if gained else 0.0


@subroutine
def update_partition(design: Design, state: State, pool: int, rng: np.random.Generator) -> None:
    starts, masses, weights = state.starts[pool], state.root_mass[pool], state.slot_work
    cells = state.cell_count[pool]
    for cell in range(cells):
        weights[cell] = _weigh_cell(design, state, pool, starts[cell], starts[cell + 1], masses[cell], rng)[1]
    for _ in range(1 + len(design.basis) // SLOTS_PER_MOVE):
        cell, removed, cut = _propose_cut(starts, cells, rng)
        if removed == 0:
            continue
        stop = starts[cell + removed]
        left_mass, left = _weigh_cell(design, state, pool, starts[cell], cut if cut else stop, FRESH, rng)
        right_mass, right = _weigh_cell(design, state, pool, cut, stop, FRESH, rng) if cut else (0.0, 0.0)
        gained = (2 if cut else 1) - removed
        before = weights[cell] + (weights[cell + 1] if removed == 2 else 0.0)
        log_odds = _log_hastings(len(design.basis), cells, gained)
        if not accepts(left + right - before + log_odds, rng):
            continue
        if gained != 0:
            for offset in range(cells + 1 - cell - removed):
                old = cells - offset if gained > 0 else cell + removed + offset
                starts[old + gained], masses[old + gained] = starts[old], masses[old]
                weights[old + gained] = weights[old]
        cells += gained
        masses[cell], weights[cell] = left_mass, left
        if cut:
            starts[cell + 1], masses[cell + 1], weights[cell + 1] = cut, right_mass, right
    state.cell_count[pool] = cells
