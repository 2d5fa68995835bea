"""The tidy table as the sampler sees it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hdpkit.errors import InputError
from hdpkit.kind import Ingested
from hdpkit.mcmc.chains import stream
from hdpkit.mixture.ingest import roles_of
from hdpkit.mixture.predict import ALL_GROUPS, NEW_GROUP
from hdpkit.mixture.roles import Roles
from hdpkit.mixture.sampler import Target
from hdpkit.mixture.scaling import Scaling, spread_ties
from hdpkit.mixture.settings import Model
from hdpkit.tables.labels import natural_order
from hdpkit.tables.messages import quote, suggest

TIE_STREAM = 1000


@dataclass(frozen=True)
class Prepared:
    data: Ingested
    roles: Roles
    groups: list[str]
    scaling: Scaling
    order: np.ndarray
    """Row i of the target is row order[i] of the table. They are sorted, so their order cannot matter."""
    target: Target

    @classmethod
    def of(cls, data: Ingested, model: Model) -> "Prepared":
        roles = roles_of(data)
        values = data.table[roles.variables].to_numpy(float)
        groups = natural_order(list(data.table[roles.group].unique())) if roles.group else []
        numbers = (
            pd.Index(groups).get_indexer(data.table[roles.group]) if groups else np.zeros(len(values), int)
        )
        order = np.lexsort([numbers, *values.T[::-1]])
        values = values[order]
        if model.standardize:
            scaling = Scaling.of(values)
            rows = spread_ties(scaling.apply(values), stream(model.seed, TIE_STREAM))
        else:
            scaling = Scaling(np.zeros(values.shape[1]), np.ones(values.shape[1]))
            rows = scaling.apply(values)
        return cls(data, roles, groups, scaling, order, Target(rows, numbers[order], model))

    def positions(self, names: list[str]) -> list[int]:
        """Where the named variables stand."""
        variables = self.roles.variables
        places = {name: place for place, name in enumerate(variables)}
        if unknown := [name for name in dict.fromkeys(names) if name not in places]:
            raise InputError(
                *(
                    f"{quote(name)} is not a variable of the mixture. {suggest(name, variables)}"
                    for name in unknown[:5]
                )
            )
        return [places[name] for name in names]

    def in_table_order(self, values: np.ndarray) -> np.ndarray:
        """From an array whose last axis runs over the target's rows."""
        return values[..., np.argsort(self.order)]

    def further(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Tidy rows to predict, standardised, and the numbers of their groups."""
        numbers = np.full(len(rows), ALL_GROUPS)
        if self.roles.group in rows:
            numbers = pd.Index(self.groups).get_indexer(rows[self.roles.group])
            numbers[numbers < 0] = NEW_GROUP
        return self.scaling.apply(rows[self.roles.variables].to_numpy(float)), numbers
