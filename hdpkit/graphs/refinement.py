"""When the draws of a stick-breaking process are Markov, as its base is."""

from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

from hdpkit.graphs.conditional import Conditional
from hdpkit.graphs.markov import MarkovCombination
from hdpkit.graphs.measure import Names


class Violation(NamedTuple):
    """An atom of a separator at which the variables on both sides are free."""

    clique: Names
    separator: Names
    atom: tuple[float, ...]


def refinement_violations(base: MarkovCombination) -> list[Violation]:
    """Draws are almost surely Markov exactly when there is none.

    At each atom of each separator, either the clique's residual or all earlier variables must take one value.
    Which of the two may vary from atom to atom. An empty separator is one atom.
    """
    cliques = base.graph.cliques
    conditional_on = cache(lambda index, names: Conditional(base.measures[index], names))

    def fixes_past(count: int, known: dict[Hashable, float]) -> bool:
        waiting = set(range(count))
        while waiting:
            # The clique that shares most with those done is next in some perfect order.
            index = max(waiting, key=lambda index: len(known.keys() & set(cliques[index])))
            waiting.remove(index)
            names = tuple(name for name in cliques[index] if name in known)
            point = conditional_on(index, names).point(tuple(known[name] for name in names))
            if point is None:
                return False
            known |= point
        return True

    found = []
    for index, conditional in enumerate(base.conditionals[1:], 1):
        separator = base.graph.separators[index]
        for stratum in conditional.given.strata:
            atom = tuple(value for value in stratum if value is not None)
            free = len(atom) == len(stratum) and conditional.point(atom) is None
            if free and not fixes_past(index, dict(zip(separator, atom, strict=True))):
                found.append(Violation(cliques[index], separator, atom))
    return found
