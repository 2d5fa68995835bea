"""Decomposable graphs and the laws that are Markov on them: hyper inverse Wishart and hyper Dirichlet."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
