"""Language models inside your own process."""

from ._core import Error

__all__ = [
    "Error",
]
