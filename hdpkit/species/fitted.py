"""A species fit, and the questions that can be put to it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from hdpkit.errors import HdpkitError, InputError
from hdpkit.mcmc import store
from hdpkit.mcmc.posterior import ConvergenceError, Draws, Posterior
from hdpkit.mcmc.summary import Interval
from hdpkit.species import allocation, backtest, discovery, diversity, sharing
from hdpkit.species.counts import Counts
from hdpkit.species.design import RARE_COUNTS, Design, choose_design
from hdpkit.species.exact.forecast import ExactForecaster
from hdpkit.species.forecaster import QUANTITIES, Forecaster
from hdpkit.species.outlook import Additional, Outlook, for_each_library, reads_by_library, whole_numbers
from hdpkit.species.rare.forecast import RareCountForecaster
from hdpkit.species.rare.strata import Strata, stratify
from hdpkit.species.sampling import sample
from hdpkit.species.settings import PARAMETERS, Model, Outputs

KIND = "species"
# Draws times libraries that a forecast averages over, and the draws for curves and plans, which need fewer.
FORECAST_WORK, CURVE_DRAWS, FEWEST_DRAWS = 60_000, 1000, 400
SIDE_ESS, SIDE_DRAWS = 400, 4000


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """In every table, `lower` and `upper` bound an interval of probability `level`, and `mcse` is the Monte
    Carlo error of `mean`. `additional` is one or more numbers of usable reads, or those for each library by
    name.
    """

    counts: Counts
    model: Model
    labelled: bool
    design: Design
    posterior: Posterior
    snapshots: dict[str, np.ndarray]
    sides: dict[str, "Fit | str"] = field(default_factory=dict)
    """Side fits that have been run, or why one did not converge."""
    usable_fraction: np.ndarray | None = None

    @classmethod
    def sample(cls, counts: Counts, model: Model, labelled: bool, label: str = "fit") -> "Fit":
        design = choose_design(model, counts.libraries, labelled)
        return cls(counts, model, labelled, design, *sample(counts, model, design, label))

    def __repr__(self) -> str:
        return f"<species fit: {self.design.method}, {self.counts.libraries} libraries>"

    @property
    def libraries(self) -> list[Any]:
        """Labels, in the order of the arrays."""
        return self.counts.library_names.tolist()

    @property
    def draws(self) -> Draws:
        """The model's parameters, shaped chain, draw and, where each has its own, library."""
        return {name: self.posterior.draws[name] for name in PARAMETERS if name in self.posterior.draws}

    def diagnostics(self) -> pd.DataFrame:
        return self.posterior.diagnostics.copy()

    def with_usable_fraction(self, usable_fraction: float | Mapping[Any, float] | None) -> "Fit":
        """The same fit, whose tables also give raw reads: those of which this share is counted."""
        shares = Outputs.parse({"usable_fraction": usable_fraction}).usable_fraction
        return replace(
            self, usable_fraction=for_each_library(self.counts, shares, "usable_fraction") if shares else None
        )

    def discovery(
        self, additional: Additional | None = None, level: float = 0.95, interval: Interval = "equal_tailed"
    ) -> pd.DataFrame:
        """new_species, new_to_all, seen_elsewhere, new_reads and discovery_probability after more reads."""
        unknown = () if self.labelled or self.counts.libraries == 1 else ("new_to_all", "seen_elsewhere")
        quantities = [name for name in QUANTITIES if name not in unknown]
        outlook = self.outlook(level, interval, FORECAST_WORK // self.counts.libraries)
        return self.marked(
            discovery.discovery(outlook, reads_by_library(self.counts, additional), quantities)
        )

    def at_least(
        self,
        times: int | Iterable[int],
        additional: Additional | None = None,
        level: float = 0.95,
        interval: Interval = "equal_tailed",
    ) -> pd.DataFrame:
        """Species seen at least so many `times`, `now` and after more reads."""
        reads, least = (
            reads_by_library(self.counts, additional),
            whole_numbers(times, "times", 1, 50).astype(int),
        )
        return self.marked(discovery.at_least(self.outlook(level, interval), reads, least))

    def reads_needed(
        self,
        coverage: float | Iterable[float] = (),
        new_species: int | Iterable[int] = (),
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Further reads to reach each target, and the `chance` that a million times the depth does."""
        targets = {"target_coverage": coverage, "target_new_species": new_species}
        asked = Outputs.parse(
            {key: np.atleast_1d(np.array(values)).tolist() for key, values in targets.items()}
        )
        if not asked.target_coverage and not asked.target_new_species:
            raise InputError("Give a target: coverage, such as 0.95, or a number of new_species.")
        table = discovery.reads_needed(self.outlook(level), asked.target_coverage, asked.target_new_species)
        return self.marked(table, "median")

    def rarefaction(self, reads: Additional | None = None, level: float = 0.95) -> pd.DataFrame:
        """Species in a random subsample of so many `reads`, and its coverage. No model is involved."""
        if reads is None:
            sizes = [np.unique(np.round(np.linspace(0, 1, 13) ** 2 * depth)) for depth in self.counts.reads]
            return diversity.rarefaction(self.outlook(level), dict(enumerate(sizes)))
        return diversity.rarefaction(self.outlook(level), reads_by_library(self.counts, reads))

    def coverage(self, level: float = 0.95, interval: Interval = "equal_tailed") -> pd.DataFrame:
        """The share of each library's population that belongs to species which it has shown."""
        return diversity.coverage(self.outlook(level, interval, FORECAST_WORK // self.counts.libraries))

    def hill_numbers(self, level: float = 0.95) -> pd.DataFrame:
        """The population's Hill numbers of `order` 1 and 2, beside those `observed` in the sample."""
        return diversity.hill_numbers(self.outlook(level))

    def shared(
        self,
        additional: Additional | None = None,
        pairs: Iterable[tuple[Any, Any]] | None = None,
        level: float = 0.95,
        interval: Interval = "equal_tailed",
    ) -> pd.DataFrame:
        """Species that both libraries of a pair have shown, `now` and after more reads of both."""
        outlook, reads = self.outlook(level, interval), reads_by_library(self.counts, additional)
        outlook.require_borrowing("A forecast of shared species")
        if pairs is None:
            chosen = sharing.default_pairs(self.counts)
        else:
            chosen = [(self.counts.position(one), self.counts.position(other)) for one, other in pairs]
        if not chosen or any(one == other for one, other in chosen):
            raise InputError("pairs must list one or more pairs of two different libraries.")
        return sharing.shared_species(outlook, chosen, reads, calibrate=self.design.method == RARE_COUNTS)

    def next_species(
        self, additional: Additional | None = None, top: int = 10, level: float = 0.95
    ) -> pd.DataFrame:
        """The species seen elsewhere that each library is likeliest to show in the last of `additional`."""
        outlook = self.outlook(level)
        outlook.require_borrowing("A list of the next species")
        most = int(whole_numbers(top, "top", 1)[0])
        return sharing.next_species(outlook, reads_by_library(self.counts, additional), most)

    def new_library(
        self, reads: float | Iterable[float], level: float = 0.95, interval: Interval = "equal_tailed"
    ) -> pd.DataFrame:
        """The species, and those new to the study, in so many `reads` of a library not yet sequenced."""
        outlook = self.outlook(level, interval)
        outlook.require_borrowing("A forecast for a new library")
        return sharing.new_library(outlook, whole_numbers(reads))

    def allocate(
        self, budget: float, cost: float | Mapping[Any, float] | None = None, level: float = 0.95
    ) -> allocation.Allocation:
        """The best split of `budget`, which is raw reads, or money if each raw read has a `cost`."""
        asked = Outputs.parse({"budget": budget, "cost": cost})
        usable = np.ones(self.counts.libraries) if self.usable_fraction is None else self.usable_fraction
        prices = for_each_library(self.counts, asked.cost or 1, "cost")
        whole_numbers(math.floor(float(budget) / prices.min()), "The reads that the budget buys", 1)
        return allocation.allocate(self.outlook(level), float(budget), prices, usable)

    def abundances(self, libraries: Iterable[Any] | None = None, level: float = 0.95) -> pd.DataFrame:
        """Each seen species' share of each library's population. What is left of 1 belongs to the unseen."""
        from hdpkit.species.abundance import abundances  # the laws of hdpkit.priors are slow to import

        names = self.libraries if libraries is None else libraries if is_list_like(libraries) else [libraries]
        draws = {name: np.concatenate(values) for name, values in self.draws.items()}
        chosen = [self.counts.position(name) for name in names]
        return abundances(
            self.outlook(level), chosen, draws, self.snapshots or None, self.design.method == "hngg"
        )

    def backtest(self, level: float = 0.95) -> pd.DataFrame:
        """How the same model, fitted to a fifth of the reads, forecasts the rest."""
        side = self.side_fit("backtest")
        if isinstance(side, str):
            raise HdpkitError(side)
        return backtest.score(side.outlook(level), self.counts)

    def side_fit(self, name: str) -> "Fit | str":
        """The fit to a fifth of the reads ("backtest") or to each library "alone", run once."""
        if name not in self.sides:
            changes: dict[str, Any] = {"min_ess": min(self.model.min_ess, SIDE_ESS)}
            counts = self.counts
            if name == "alone":
                method = "auto" if self.design.method == RARE_COUNTS else self.design.method
                changes |= {"model": method, "pooling": "none", "max_draws": SIDE_DRAWS}
            else:
                counts = Counts.of(backtest.kept_reads(counts, self.model.seed))
            try:
                model = self.model.model_copy(update=changes)
                self.sides[name] = Fit.sample(counts, model, self.labelled, f"{name} fit")
            except ConvergenceError as error:
                self.sides[name] = str(error)
        return self.sides[name]

    def outlook(
        self, level: float = 0.95, interval: Interval = "equal_tailed", most: int | None = None
    ) -> Outlook:
        """The fit over at most about `most` evenly spaced draws."""
        libraries = self.counts.libraries
        most = max(most or min(CURVE_DRAWS, 10 * CURVE_DRAWS // libraries), FEWEST_DRAWS)
        chains, length = self.posterior.draws["discount"].shape[:2]
        kept = np.linspace(0, length - 1, min(length, math.ceil(most / chains))).astype(int)
        draws = {name: np.concatenate(values[:, kept]) for name, values in self.posterior.draws.items()}
        forecaster: Forecaster
        if self.design.method == RARE_COUNTS:
            forecaster = RareCountForecaster(self.counts, self._strata, draws, self.model.seed)
        else:
            forecaster = ExactForecaster(self.counts, draws, self.snapshots)
        size = chains * len(kept)
        futures = size * math.ceil(min(4 * most, 20_000) / size)
        return Outlook(
            self.counts,
            forecaster,
            self.design.borrows,
            chains,
            size,
            futures,
            self.model.seed,
            level,
            interval,
        )

    @cached_property
    def _strata(self) -> Strata:
        return stratify(self.counts, self.design.borrows)

    def marked(self, table: pd.DataFrame, reads: str = "additional") -> pd.DataFrame:
        """Add to a forecast its raw reads, and whether it goes further than the backtest."""
        libraries = self.counts.library_names.get_indexer(table["library"])
        if self.usable_fraction is not None:
            raw = np.ceil(table[reads] / self.usable_fraction[libraries] - 1e-6) + 0.0
            table[f"{reads}_raw"] = raw.astype(table[reads].dtype)
        return table.assign(beyond_backtest=table[reads] > backtest.REACH * self.counts.reads[libraries])

    def save(self, path: str | Path) -> None:
        store.save(path, self._stored())

    def _stored(self) -> store.Stored:
        facts = {
            "model": self.model.model_dump(),
            "labelled": self.labelled,
            "design": asdict(self.design),
            "failed": {name: side for name, side in self.sides.items() if isinstance(side, str)},
            "usable_fraction": None if self.usable_fraction is None else self.usable_fraction.tolist(),
        }
        parts = {name: side._stored() for name, side in self.sides.items() if isinstance(side, Fit)}
        return store.Stored(
            KIND, self.posterior, facts, {"counts": self.counts.table()}, self.snapshots, parts
        )


def load(path: str | Path) -> Fit:
    """Open what `Fit.save` wrote, or a study's posterior folder."""
    return _restored(store.load(path, KIND))


def _restored(stored: store.Stored) -> Fit:
    facts = stored.facts
    return Fit(
        Counts.of(stored.tables["counts"]),
        Model.parse(facts["model"]),
        facts["labelled"],
        Design(**facts["design"]),
        stored.posterior,
        stored.arrays,
        facts["failed"] | {name: _restored(part) for name, part in stored.parts.items()},
        None if facts["usable_fraction"] is None else np.array(facts["usable_fraction"]),
    )
