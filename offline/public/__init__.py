"""Public labelled sets, by name."""

from .files import Files
from .sets import SETS, load, load_set, official_split

__all__ = ["SETS", "Files", "load", "load_set", "official_split"]
