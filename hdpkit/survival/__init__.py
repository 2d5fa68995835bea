"""Censored times in related groups: kernel-mixture hazards over a hierarchical completely random measure."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
