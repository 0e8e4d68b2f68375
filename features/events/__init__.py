"""Records of any supported form, read into columns."""

from .batch import PLATFORMS, Change, Events, Posts, Source
from .mapping import FieldMap
from .reader import Reader

__all__ = ["PLATFORMS", "Change", "Events", "FieldMap", "Posts", "Reader", "Source"]
