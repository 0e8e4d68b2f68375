"""Other people's data, which is no part of the project. Its tests skip without it."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("MODSTREAM_DATA_DIR", os.devnull))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="MODSTREAM_DATA_DIR names no folder")
