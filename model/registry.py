"""Where workers find their model: bundles in a folder or at an fsspec URL, and which is current.

registry.json     {"version": 1, "history": [oldest, …, current]}
bundles/NAME/     a bundle's files
"""

import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import orjson

from ..features.errors import BundleError, ModstreamError
from .bundle import DEFAULT, FILES, MANIFEST, Bundle
from .classifier import Classifier

VERSION = 1
INDEX = "registry.json"


class Registry:
    def __init__(self, location: str) -> None:
        import fsspec

        self._label = _public(location)
        with self._reaching():
            self._files, root = fsspec.url_to_fs(location, use_listings_cache=False)
        self._root = root.rstrip("/")

    @staticmethod
    def at(location: str | None) -> "Registry | None":
        """The registry that `--model` names, or None if it names a bundle."""
        if location and ("://" in location or Path(location, INDEX).exists()):
            return Registry(location)
        return None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """Each file system has its own errors, and some of them quote the URL's credentials."""
        try:
            yield
        except (FileNotFoundError, ModstreamError):
            raise
        except Exception as error:
            cause = _public(str(error)) or type(error).__name__
            raise BundleError(f"the registry {self._label} cannot be used: {cause}") from None

    def history(self) -> list[str]:
        """The names of the promoted bundles, oldest first. The last is current."""
        try:
            index: Any = orjson.loads(self._read(f"{self._root}/{INDEX}"))
            if index["version"] != VERSION:
                raise BundleError(f"the registry {self._label} was written by a newer modstream")
            return list(map(str, index["history"]))
        except FileNotFoundError:
            return []
        except (orjson.JSONDecodeError, KeyError, TypeError):
            raise BundleError(f"the index of the registry {self._label} is damaged") from None

    def current(self) -> str:
        if not (history := self.history()):
            raise BundleError(f"{self._label} holds no model: publish one with `modstream promote`")
        return history[-1]

    def load(self, name: str) -> Bundle:
        place = f"{self._label} as {name}"
        with tempfile.TemporaryDirectory(prefix="modstream-") as folder:
            for file in FILES:
                with suppress(FileNotFoundError):  # `Bundle.load` names what is missing.
                    Path(folder, file).write_bytes(self._read(f"{self._folder(name)}/{file}"))
            try:
                bundle = Bundle.load(Path(folder))
            except BundleError as error:
                raise BundleError(str(error).replace(folder, place)) from None
        if bundle.name != name:
            raise BundleError(f"the model in {place} is another one, {bundle.name}")
        return bundle

    def publish(self, *sources: Path) -> list[str]:
        """Copies each bundle in and reads it back. Only then is the last one made current."""
        with self._reaching():
            if self._files.exists(f"{self._root}/{MANIFEST}"):
                raise BundleError(f"{self._label} is a model's folder, not a registry")
        names = [Bundle.load(source).name for source in sources]
        for name, source in zip(names, sources, strict=True):
            for file in FILES:
                self._write(f"{self._folder(name)}/{file}", (source / file).read_bytes())
            self.load(name)
        return self._point([name for name, _ in groupby([*self.history(), *names])])

    def roll_back(self, to: str | None = None) -> list[str]:
        """Makes an earlier bundle current, by default the one before, if it is whole."""
        history = self.history()[:-1]
        if not history:
            raise BundleError(f"the registry {self._label} has no earlier model")
        if to and to not in history:
            raise BundleError(f"{to} is not among the earlier models: {', '.join(history)}")
        while to and history[-1] != to:
            history.pop()
        self.load(history[-1])
        return self._point(history)

    def _folder(self, name: str) -> str:
        return f"{self._root}/bundles/{re.sub(r'[^A-Za-z0-9_-]', '_', name)}"

    def _point(self, history: list[str]) -> list[str]:
        self._write(f"{self._root}/{INDEX}", orjson.dumps({"version": VERSION, "history": history}))
        return history

    def _read(self, path: str) -> bytes:
        with self._reaching():
            return self._files.cat_file(path)

    def _write(self, path: str, content: bytes) -> None:
        """A reader sees the old file or the new one, never a part."""
        draft = f"{self._root}/draft-{uuid.uuid4().hex}"
        with self._reaching():
            self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
            self._files.pipe_file(draft, content)
            self._files.mv(draft, path)


def _public(text: str) -> str:
    """Without the credentials and the query of any URL in it."""
    return re.sub(r"(?<=://)[^/\s]*@|\?\S*", "", text)


def same_classes(one: Bundle, other: Bundle) -> bool:
    """Whether one can take the other's place in a running worker, under the same policy."""
    return (set(one.classes), one.benign) == (set(other.classes), other.benign)


def load_bundle(location: str | None) -> Bundle:
    """What `--model` names: a bundle, a registry's current one, or by default the shipped one."""
    if registry := Registry.at(location):
        return registry.load(registry.current())
    return Bundle.load(Path(location) if location else DEFAULT)


def load_model(location: str | None, device: str = "cpu") -> Classifier:
    return Classifier(load_bundle(location), device)
