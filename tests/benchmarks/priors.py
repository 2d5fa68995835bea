"""Cost and accuracy of the prior theory: python -m tests.benchmarks.priors DATA_FOLDER [section ...]"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from hdpkit.priors import Dirichlet, GeneralizedGamma, Hierarchy, InverseGaussian, PitmanYor, Seating, Stable
from tests.priors.enumeration import written_gamma

# A discount near 1 is the hardest case: nearly every number of tables and clusters is then possible.
LAWS = [
    Dirichlet(5),
    Dirichlet(1e4),
    Stable(0.5),
    Stable(0.999),
    PitmanYor(0.5, 10),
    PitmanYor(0.99, 1),
    InverseGaussian(5),
    GeneralizedGamma(1e-9, 0.01),
    GeneralizedGamma(0.999, 0.1),
]


def header(*names):
    print(f"| {' | '.join(names)} |\n|{'---|' * len(names)}")


def timed(function, *arguments):
    """The least wall time of three calls, which leaves out compilation, and the result."""
    times = []
    for _ in range(3):
        began = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - began)
    return min(times), result


def cluster_counts(data_folder):
    header("Law at both levels", "2 × 5,000 (s)", "100 × 100 (s)", "Error of the sum")
    for law in LAWS:
        runs = [timed(Hierarchy(law, law).cluster_count_pmf, sizes) for sizes in ([5000] * 2, [100] * 100)]
        error = max(abs(pmf.sum() - 1) for _, pmf in runs)
        print(f"| {law} | {runs[0][0]:.3f} | {runs[1][0]:.3f} | {error:.0e} |")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"\nPeak memory of the whole process: {peak:.0f} MB")


def scaling(data_folder):
    totals = [5000, 10_000, 20_000, 40_000]
    header("Law at both levels", *(f"{total:,} (s)" for total in totals), "Fitted power of N")
    for law in (Dirichlet(5), PitmanYor(0.5, 10), Stable(0.999), GeneralizedGamma(0.999, 0.1)):
        seconds = [timed(Hierarchy(law, law).cluster_count_pmf, [total // 2] * 2)[0] for total in totals]
        power = np.polyfit(np.log(totals), np.log(seconds), 1)[0]
        print(f"| {law} | {' | '.join(f'{each:.3f}' for each in seconds)} | {power:.2f} |")


def quadrature(data_folder):
    header("Closed form", "Error of log pEPPF", "Error of correlation", "Largest error of P(K = k)")
    pairs = [(written_gamma(0, mass), Dirichlet(mass)) for mass in (0.01, 2, 1000)]
    pairs += [(written_gamma(discount, 1, tilt=0), Stable(discount)) for discount in (0.01, 0.5, 0.99)]
    for pair in pairs:
        written, closed = (
            [
                prior.log_peppf([[12, 1, 0], [4, 0, 7]]),
                prior.correlation(),
                *prior.cluster_count_pmf([60, 40]),
            ]
            for prior in map(Hierarchy, pair, pair)
        )
        errors = np.abs(np.subtract(written, closed))
        print(f"| {pair[1]} | {errors[0]:.0e} | {errors[1]:.0e} | {errors[2:].max():.0e} |")


def posterior_weights(data_folder):
    header("Table", "Libraries × species", "Pitman-Yor (s a draw)", "Generalised gamma (s a draw)")
    for name in ("citrus_reconstructed", "tcr_immdata", "globalpatterns"):
        table = pd.read_csv(data_folder / "species" / f"{name}.csv", dtype={"library": str, "species": str})
        counts = table.pivot(index="library", columns="species", values="count").fillna(0).to_numpy()
        seating = Seating.from_counts(counts, np.ceil(np.sqrt(counts)))
        seconds = [
            timed(Hierarchy(law, law).posterior_weights, seating, 1)[0]
            for law in (PitmanYor(0.5, 100), GeneralizedGamma(0.5, 100))
        ]
        print(f"| {name} | {len(counts)} × {counts.shape[1]:,} | {seconds[0]:.4f} | {seconds[1]:.4f} |")


SECTIONS = {each.__name__: each for each in (cluster_counts, scaling, quadrature, posterior_weights)}

if __name__ == "__main__":
    for section in sys.argv[2:] or SECTIONS:
        SECTIONS[section](Path(sys.argv[1]))
        print()
