"""The public sets' files: from a folder, or downloaded from a pinned commit and checked."""

import csv
import hashlib
import http.client
import shutil
import sys
import tempfile
import urllib.request
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ...features.errors import DataError
from ...stream.servers import cache_folder

MIRROR = "https://raw.githubusercontent.com"


@cache
def sources() -> dict[str, dict[str, str]]:
    """Each file's repository, commit, path there and SHA-256, by its path in a data folder."""
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8") as file:
        return {row["path"]: row for row in csv.DictReader(file, delimiter="\t")}


@dataclass(frozen=True)
class Files:
    """Called with a path such as "davidson/labeled_data.csv", gives that file on this machine."""

    data_dir: Path | None = None
    mirror: str = MIRROR
    downloads: Path = field(default_factory=lambda: cache_folder() / "data")

    def __call__(self, name: str) -> Path:
        path = (self.data_dir or self.downloads) / name
        if path.is_file():
            return path
        if self.data_dir:
            raise DataError(f"--data-dir {self.data_dir} has no {name}")
        if name not in sources():
            raise DataError(f"{name} cannot be downloaded: put it in a folder and give --data-dir")
        self._download(sources()[name], path)
        return path

    def _download(self, source: dict[str, str], path: Path) -> None:
        url = "/".join((self.mirror, source["repo"], source["commit"], source["repo_path"]))
        print(f"downloading {url}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder) / path.name
            try:
                with urllib.request.urlopen(url, timeout=20) as reply, partial.open("wb") as file:
                    shutil.copyfileobj(reply, file)
            except (OSError, http.client.HTTPException) as error:
                raise DataError(
                    f"cannot download {url} ({error}): give a copy with --data-dir"
                ) from error
            if hashlib.sha256(partial.read_bytes()).hexdigest() != source["sha256"]:
                raise DataError(f"{url} does not match its checksum")
            partial.replace(path)
