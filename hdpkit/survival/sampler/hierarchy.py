"""The conditional updates of the two levels of measures, and of their concentrations."""

import math

import numpy as np

from hdpkit.jit import subroutine
from hdpkit.survival.sampler.cells import cell_base, cell_totals, root_exposure
from hdpkit.survival.sampler.measures import draw_atoms, draw_mass, log_marginal
from hdpkit.survival.sampler.metropolis import RANDOM_WALK_RATE, accepts, log_prior_change, tuned
from hdpkit.survival.sampler.records import CONCENTRATION, ROOT_CONCENTRATION, Design, State


@subroutine
def update_concentration(
    design: Design, state: State, pool: int, gain: float, rng: np.random.Generator
) -> None:
    """a given the root, with the groups' masses and tables integrated out."""
    family, old = design.group, state.concentration[pool]
    step = state.steps[pool, CONCENTRATION] * rng.standard_normal()
    new = old * math.exp(step)
    log_ratio = log_prior_change(math.log(old), step, family.prior_mean, family.prior_sd)
    for group in range(pool * design.pool_size, (pool + 1) * design.pool_size):
        for cell in range(state.cell_count[pool]):
            count, exposure = cell_totals(
                design, state, group, state.starts[pool, cell], state.starts[pool, cell + 1]
            )
            log_ratio += log_marginal(family, state.root_mass[pool, cell], new, count, exposure)
            log_ratio -= log_marginal(family, state.root_mass[pool, cell], old, count, exposure)
    accepted = new <= family.largest and accepts(log_ratio, rng)
    state.concentration[pool] = new if accepted else old
    state.steps[pool, CONCENTRATION] = tuned(
        state.steps[pool, CONCENTRATION], accepted, RANDOM_WALK_RATE, gain
    )


@subroutine
def update_tables(design: Design, state: State, pool: int, rng: np.random.Generator) -> None:
    for cell in range(state.cell_count[pool]):
        state.root_tables[pool, cell] = 0
        for group in range(pool * design.pool_size, (pool + 1) * design.pool_size):
            count, exposure = cell_totals(
                design, state, group, state.starts[pool, cell], state.starts[pool, cell + 1]
            )
            state.tables[group, cell] = draw_atoms(
                design.group, state.root_mass[pool, cell], state.concentration[pool], count, exposure, rng
            )
            state.root_tables[pool, cell] += state.tables[group, cell]


@subroutine
def update_root_concentration(
    design: Design, state: State, pool: int, gain: float, rng: np.random.Generator
) -> None:
    """c given the tables, with the root's masses and atoms integrated out."""
    family, old = design.root, state.root_concentration[pool]
    step = state.steps[pool, ROOT_CONCENTRATION] * rng.standard_normal()
    new = old * math.exp(step)
    log_ratio = log_prior_change(math.log(old), step, family.prior_mean, family.prior_sd)
    for cell in range(state.cell_count[pool]):
        start, stop = state.starts[pool, cell], state.starts[pool, cell + 1]
        base, exposure = cell_base(design, start, stop), root_exposure(design, state, pool, start, stop)
        log_ratio += log_marginal(family, base, new, state.root_tables[pool, cell], exposure)
        log_ratio -= log_marginal(family, base, old, state.root_tables[pool, cell], exposure)
    accepted = new <= family.largest and accepts(log_ratio, rng)
    state.root_concentration[pool] = new if accepted else old
    state.steps[pool, ROOT_CONCENTRATION] = tuned(
        state.steps[pool, ROOT_CONCENTRATION], accepted, RANDOM_WALK_RATE, gain
    )


@subroutine
def update_root_atoms(design: Design, state: State, pool: int, rng: np.random.Generator) -> None:
    for cell in range(state.cell_count[pool]):
        start, stop = state.starts[pool, cell], state.starts[pool, cell + 1]
        base, exposure = cell_base(design, start, stop), root_exposure(design, state, pool, start, stop)
        state.root_atoms[pool, cell] = draw_atoms(
            design.root, base, state.root_concentration[pool], state.root_tables[pool, cell], exposure, rng
        )


@subroutine
def update_masses(design: Design, state: State, pool: int, rng: np.random.Generator) -> None:
    """The root's masses with the groups' integrated out, and then the groups'."""
    for cell in range(state.cell_count[pool]):
        start, stop = state.starts[pool, cell], state.starts[pool, cell + 1]
        base, exposure = cell_base(design, start, stop), root_exposure(design, state, pool, start, stop)
        jumps = state.root_tables[pool, cell] - design.root.discount * state.root_atoms[pool, cell]
        root_mass = draw_mass(
            design.root.discount, base, state.root_concentration[pool], jumps, exposure, rng
        )
        state.root_mass[pool, cell] = root_mass
        for group in range(pool * design.pool_size, (pool + 1) * design.pool_size):
            count, exposure = cell_totals(design, state, group, start, stop)
            jumps = count - design.group.discount * state.tables[group, cell]
            state.mass[group, cell] = draw_mass(
                design.group.discount, root_mass, state.concentration[pool], jumps, exposure, rng
            )
