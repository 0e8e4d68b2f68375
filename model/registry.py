"""Where workers find their model: bundles in a folder or at an fsspec URL, and which is current.

registry.json     {"version": 1, "history": [oldest, …, current]}
bundles/NAME/     a bundle's files
"""

import re
import tempfile
import uuid
from pathlib import Path
from typing import Any

import orjson

from ..features.errors import BundleError
from .bundle import DEFAULT, Bundle
from .classifier import Classifier

VERSION = 1
INDEX = "registry.json"


class Registry:
    def __init__(self, location: str) -> None:
        import fsspec

        self._label = re.sub(r"(?<=://)[^/]*@|\?.*", "", location)  # without credentials
        try:
            self._files, root = fsspec.url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise BundleError(f"{self._label}: {error}") from None
        self._root = root.rstrip("/")

    @staticmethod
    def at(location: str | None) -> "Registry | None":
        """The registry that `--model` names, or None if it names a bundle."""
        if location and ("://" in location or Path(location, INDEX).exists()):
            return Registry(location)
        return None

    def history(self) -> list[str]:
        """The names of the promoted bundles, oldest first. The last is current."""
        try:
            index: Any = orjson.loads(self._files.cat_file(f"{self._root}/{INDEX}"))
            version, names = index["version"], list(map(str, index["history"]))
        except FileNotFoundError:
            return []
        except (orjson.JSONDecodeError, KeyError, TypeError):
            raise BundleError(f"the index of the registry {self._label} is damaged") from None
        if version != VERSION:
            raise BundleError(f"the registry {self._label} was written by a newer modstream")
        return names

    def current(self) -> str:
        if not (history := self.history()):
            raise BundleError(f"{self._label} holds no model: publish one with `modstream promote`")
        return history[-1]

    def load(self, name: str) -> Bundle:
        with tempfile.TemporaryDirectory(prefix="modstream-") as folder:
            remote = self._folder(name)
            try:
                listed = self._files.ls(remote, detail=False)
            except FileNotFoundError:
                listed = []
            for path in listed:
                Path(folder, Path(path).name).write_bytes(self._files.cat_file(path))
            try:
                return Bundle.load(Path(folder))
            except BundleError as error:
                raise BundleError(str(error).replace(folder, f"{name} in {self._label}")) from None

    def publish(self, source: Path) -> str:
        """Copies the bundle in, reads it back, and only then makes it current."""
        name, history = Bundle.load(source).name, self.history()
        self._files.makedirs(self._folder(name), exist_ok=True)
        for file in filter(Path.is_file, source.iterdir()):
            self._write(f"{self._folder(name)}/{file.name}", file.read_bytes())
        self.load(name)
        if history[-1:] != [name]:
            self._point([*history, name])
        return name

    def roll_back(self) -> str:
        """Makes the bundle before the current one current, and returns its name."""
        history = self.history()
        if len(history) < 2:
            raise BundleError(f"the registry {self._label} has no earlier model")
        self.load(history[-2])
        self._point(history[:-1])
        return history[-2]

    def _folder(self, name: str) -> str:
        return f"{self._root}/bundles/{re.sub(r'[^A-Za-z0-9_-]', '_', name)}"

    def _point(self, history: list[str]) -> None:
        self._write(f"{self._root}/{INDEX}", orjson.dumps({"version": VERSION, "history": history}))

    def _write(self, path: str, content: bytes) -> None:
        """A reader sees the old file or the new one, never a part."""
        draft = f"{self._root}/draft-{uuid.uuid4().hex}"
        self._files.pipe_file(draft, content)
        self._files.mv(draft, path)


def load_bundle(location: str | None) -> Bundle:
    """What `--model` names: a bundle, a registry's current one, or by default the shipped one."""
    if registry := Registry.at(location):
        return registry.load(registry.current())
    return Bundle.load(Path(location) if location else DEFAULT)


def load_model(location: str | None, device: str = "cpu") -> Classifier:
    return Classifier(load_bundle(location), device)
