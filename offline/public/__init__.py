"""Public labelled sets, by name."""

from .files import Files, cache_dir
from .sets import SETS, load, load_set

__all__ = ["SETS", "Files", "cache_dir", "load", "load_set"]
