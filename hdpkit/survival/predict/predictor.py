"""Which subjects stand behind each curve: a group's own, all of them, or all of them on one arm."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from hdpkit.errors import InputError
from hdpkit.mcmc.posterior import Draws
from hdpkit.survival.cohort import Cohort
from hdpkit.survival.grid import Grid
from hdpkit.survival.predict.curves import Curve, Part
from hdpkit.survival.predict.populations import Population, reduce_population

Factor = Literal["group", "treatment"]


class Predictor:
    """Curves from `landmark` on, or from the first entry. Draws are laid end to end, chain after chain."""

    def __init__(self, cohort: Cohort, grid: Grid, draws: Draws, landmark: float | None = None) -> None:
        self.cohort, self.grid = cohort, grid
        self.start = cohort.start(landmark)
        self.shape = draws["scaled_hazard"].shape[:2]
        self.hazards = [
            values.reshape(-1, *values.shape[2:]) for values in cohort.by_cause(draws, "scaled_hazard")
        ]
        self.coefficients = np.zeros((cohort.causes, len(self.hazards[0]), len(cohort.covariates.terms)))
        if cohort.covariates.terms:
            self.coefficients = np.reshape(cohort.by_cause(draws, "coefficients"), self.coefficients.shape)
        self.centres = np.array([cohort.event_centre(cause + 1) for cause in range(cohort.causes)])
        self.members = cohort.members()
        self._populations: dict[tuple[int | None, str], Population] = {}

    def baselines(self, group: int) -> list[np.ndarray]:
        """For each cause, draw, bin. Under complete pooling one hazard serves every group."""
        return [hazard[:, group % hazard.shape[1]] for hazard in self.hazards]

    def curves(
        self, by: Factor = "group", standardised: bool = False, at: Mapping[str, Any] | None = None
    ) -> dict[Any, Curve]:
        """A curve for each group or arm.

        Covariates named in `at` are set to those values in every subject.
        """
        at, groups = dict(at or {}), list(enumerate(self.cohort.groups))
        if by == "group":
            return {label: self._curve({g: 1.0}, standardised, at) for g, label in groups}
        if by != "treatment" or not self.arms:
            raise InputError(f'by is "{by}": use "group", or "treatment" if the table has that column.')
        return {arm: self._curve(self._shares(), False, at | {"treatment": arm}) for arm in self.arms}

    def average(self) -> Curve:
        """The groups' standardised curves, weighted by the groups' sizes."""
        return self._curve(self._shares(), True, {})

    @property
    def arms(self) -> list[Any]:
        terms = [term for term in self.cohort.covariates.terms if term.column == "treatment"]
        return [terms[0].reference, *(term.level for term in terms)] if terms else []

    def follow_up(self, by: Factor) -> np.ndarray:
        """The last time at which each group or arm was observed."""
        last_seen, covariates = self.cohort.last_seen, self.cohort.covariates
        if by == "group":
            return np.array([last_seen[rows].max() for rows in self.members])
        own = [term.column == "treatment" for term in covariates.terms]
        arm = covariates.values[:, own] @ np.arange(1, len(self.arms))
        return np.array([last_seen[arm == index].max() for index in range(len(self.arms))])

    def describe(self, by: Factor, standardised: bool, at: Mapping[str, Any] | None = None) -> str:
        """The label of the subjects over whom such curves are averaged."""
        words = "all subjects" if standardised or by == "treatment" else "own subjects"
        given = ", ".join(
            f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in (at or {}).items()
        )
        return f"{words} at {given}" if given else words

    def _shares(self) -> dict[int, float]:
        return dict(enumerate(self.cohort.sizes / len(self.cohort.group)))

    def _curve(self, shares: dict[int, float], standardised: bool, at: dict[str, Any]) -> Curve:
        parts = [
            Part(share, self.baselines(group), self._population(None if standardised else group, at))
            for group, share in shares.items()
        ]
        return Curve(self.grid, self.start, parts)

    def _population(self, group: int | None, at: dict[str, Any]) -> Population:
        key = group, repr(at)
        if key not in self._populations:
            rows = np.arange(len(self.cohort.group)) if group is None else self.members[group]
            if self.start > 0 and (staying := self.cohort.take(rows).last_seen >= self.start).any():
                rows = rows[staying]
            values = self.cohort.covariates.set_to(self.cohort.covariates.values[rows], at)
            self._populations[key] = reduce_population(values, self.coefficients, self.centres)
        return self._populations[key]
