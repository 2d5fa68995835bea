"""scikit-learn's mixtures: python mixture_peer.py TRAIN.csv TEST.csv prints the best held-out log density."""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture


def student_predictive(model, rows):
    """The variational posterior's predictive density. The model's `score` is not one, and reads too low."""
    columns = []
    parts = model.means_, model.covariances_, model.degrees_of_freedom_, model.mean_precision_
    for mean, covariance, degrees, precision in zip(*parts, strict=True):
        spread = covariance * (1 + precision) / precision
        if model.covariance_type == "full":
            df = degrees + 1 - rows.shape[1]
            columns.append(stats.multivariate_t(mean, spread * degrees / df, df=df).logpdf(rows))
        else:
            columns.append(stats.t(degrees, mean, np.sqrt(spread)).logpdf(rows).sum(axis=1))
    return special.logsumexp(np.array(columns).T + np.log(model.weights_), axis=1).mean()


def best_score(train, test):
    """Of two variational Dirichlet process mixtures, and the best by BIC of sixty finite ones."""
    warnings.simplefilter("ignore")
    options = {"n_components": 10, "max_iter": 500, "n_init": 3, "random_state": 0}
    scores = [
        student_predictive(BayesianGaussianMixture(covariance_type=shape, **options).fit(train), test)
        for shape in ("full", "diag")
    ]
    finite = (
        GaussianMixture(count, covariance_type=shape, n_init=2, random_state=0).fit(train)
        for count in range(1, 16)
        for shape in ("full", "diag", "tied", "spherical")
    )
    return max(*scores, min(finite, key=lambda model: model.bic(train)).score(test))


if __name__ == "__main__":
    print(best_score(*(pd.read_csv(path).drop(columns="label").to_numpy() for path in sys.argv[1:3])))
