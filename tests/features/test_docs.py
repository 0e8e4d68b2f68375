import re
from pathlib import Path

from modstream.features.catalogue import FEATURES

PAGE = Path(__file__).parents[2] / "docs" / "features.md"


def test_the_docs_list_every_feature_in_order_with_its_meaning():
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \| (\w+) \| (.+) \|$", PAGE.read_text("utf-8"), re.M)
    assert rows == [(str(n), f.name, f.group, f.meaning) for n, f in enumerate(FEATURES)]
