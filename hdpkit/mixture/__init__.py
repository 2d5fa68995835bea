"""Clusters and their dependence graph, by a mixture of Gaussians that are Markov on a decomposable graph."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
