"""The book's long runs. ``python -m experiments``, in ``book/``, regenerates their results."""

from experiments.cache import FULL, OWN_CORPUS, TINY, cached, corpus

__all__ = ["FULL", "OWN_CORPUS", "TINY", "cached", "corpus"]
