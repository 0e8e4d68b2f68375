"""A trained model on disk: a flat folder of safetensors and JSON, with checksums."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
from numpy.typing import NDArray

from ..features.catalogue import COLUMN
from ..features.errors import BundleError, ModstreamError
from ..features.text import LEXICON_NAMES, Lexicons, Vocabulary
from .config import NetworkConfig
from .decision import Thresholds
from .metadata import MetadataEncoder, Number

VERSION = 1
DEFAULT = Path(__file__).parent / "default"
MANIFEST, WEIGHTS, TEXT = FILES = ("model.json", "weights.safetensors", "text.json")
EMBEDDINGS = ("text.words.weight", "text.grams.weight")

Weights = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Calibration:
    """Calibrated probabilities are softmax(logits / temperature + bias)."""

    temperature: float = 1.0
    bias: tuple[float, ...] = ()  # one for each class, or none


@dataclass(frozen=True, eq=False)
class Bundle:
    config: NetworkConfig
    classes: tuple[str, ...]
    benign: str
    vocabulary: Vocabulary
    weights: Weights = field(repr=False)
    lexicons: Lexicons = field(default_factory=dict, repr=False)
    metadata: MetadataEncoder = field(default_factory=MetadataEncoder)
    thresholds: Thresholds = field(default_factory=Thresholds)
    calibration: Calibration = Calibration()
    text_calibration: Calibration = Calibration()  # of the text-only head
    title: str = "model"
    info: Mapping[str, Any] = field(default_factory=dict)  # how it was made

    def __post_init__(self) -> None:
        config, calibrations = self.config, (self.calibration, self.text_calibration)
        text_size = (len(self.vocabulary.words), self.vocabulary.buckets)
        checks = {
            "classes": len(set(self.classes)) == len(self.classes) == config.classes,
            "benign class": self.benign in self.classes,
            "vocabulary": not config.encoder or text_size == (config.words, config.buckets),
            "metadata inputs": config.metadata in (0, self.metadata.width),
            "feature names": all(number.name in COLUMN for number in self.metadata.features),
            "lexicon names": set(self.lexicons) <= set(LEXICON_NAMES),
            "calibration": all(
                each.temperature > 0 and len(each.bias) in (0, config.classes)
                for each in calibrations
            ),
        }
        for part, fits in checks.items():
            if not fits:
                raise BundleError(f"the model does not fit its {part}")

    @cached_property
    def name(self) -> str:
        """The title and the start of the checksum. It changes whenever the contents do."""
        return _name(self.title, orjson.loads(self._files(compact=False)[MANIFEST]))

    def save(self, folder: str | Path, compact: bool = False) -> None:
        """Writes the whole folder or nothing. `compact` keeps embeddings in 8 bits, not 16."""
        folder = Path(folder).resolve()
        files = self._files(compact)
        # A folder that exists may be a mounted volume, whose parent is read-only.
        staging = (folder if folder.is_dir() else folder.parent) / f".{uuid.uuid4().hex}"
        try:
            staging.mkdir(parents=True)
            for name, content in files.items():
                with (staging / name).open("wb") as file:
                    file.write(content)
                    os.fsync(file.fileno())
            if not folder.exists():
                staging.rename(folder)
            else:
                # Other files there stay. Until the manifest moves, last, a load is refused.
                for name in (WEIGHTS, TEXT, MANIFEST):
                    (staging / name).replace(folder / name)
        except OSError as error:
            raise BundleError(f"cannot write the model to {folder}: {error.strerror}") from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        vars(self)["name"] = _name(self.title, orjson.loads(files[MANIFEST]))

    @classmethod
    def load(cls, folder: str | Path | None = None) -> "Bundle":
        folder = DEFAULT if folder is None else Path(folder)
        try:
            files = {name: (folder / name).read_bytes() for name in FILES}
        except OSError as error:
            missing = Path(error.filename or folder).name
            raise BundleError(f"no model in {folder}: {missing}: {error.strerror}") from error
        try:
            return cls._parse(files)
        except ModstreamError as error:
            raise BundleError(f"cannot use the model in {folder}: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise BundleError(f"cannot use the model in {folder}: {MANIFEST} is damaged") from error

    def _files(self, compact: bool) -> dict[str, bytes]:
        if not all(np.isfinite(array).all() for array in self.weights.values()):
            raise BundleError("the model's weights are not finite: training diverged")
        text = {"vocabulary": asdict(self.vocabulary), "lexicons": self.lexicons}
        files = {
            WEIGHTS: safetensors.numpy.save(_shrink(self.weights, compact)),
            TEXT: _json(text),
        }
        manifest = {
            "version": VERSION,
            "title": self.title,
            "classes": self.classes,
            "benign": self.benign,
            "thresholds": self.thresholds,
            "calibration": self.calibration,
            "text_calibration": self.text_calibration,
            "config": self.config,
            "metadata": asdict(self.metadata),
            "info": self.info,
            "files": {name: _sha256(content) for name, content in files.items()},
        }
        manifest = orjson.loads(_json(manifest))
        manifest["checksum"] = _sha256(_json(manifest))
        return {**files, MANIFEST: orjson.dumps(manifest, option=orjson.OPT_INDENT_2) + b"\n"}

    @classmethod
    def _parse(cls, files: Mapping[str, bytes]) -> "Bundle":
        manifest = orjson.loads(files[MANIFEST])
        if manifest["version"] != VERSION:
            raise BundleError(f"its format, {manifest['version']!r}, needs a newer modstream")
        contents = {key: value for key, value in manifest.items() if key != "checksum"}
        sums = {MANIFEST: manifest["checksum"], **manifest["files"]}
        for name, content in {**files, MANIFEST: _json(contents)}.items():
            if _sha256(content) != sums[name]:
                raise BundleError(f"{name} is damaged or was edited: its checksum does not match")
        text, inputs = orjson.loads(files[TEXT]), manifest["metadata"]
        limits = manifest["thresholds"]
        bundle = cls(
            config=NetworkConfig(**_tuples(manifest["config"])),
            classes=tuple(manifest["classes"]),
            benign=manifest["benign"],
            vocabulary=Vocabulary(**_tuples(text["vocabulary"])),
            weights=_restore(safetensors.numpy.load(files[WEIGHTS])),
            lexicons=text["lexicons"],
            metadata=MetadataEncoder(
                tuple(Number(**number) for number in inputs["features"]),
                tuple(Number(**number) for number in inputs["numbers"]),
                tuple(map(tuple, inputs["categories"])),
            ),
            thresholds=Thresholds(limits["review"], limits["flag"], _tuples(limits["by_class"])),
            calibration=Calibration(**_tuples(manifest["calibration"])),
            text_calibration=Calibration(**_tuples(manifest["text_calibration"])),
            title=manifest["title"],
            info=manifest["info"],
        )
        vars(bundle)["name"] = _name(bundle.title, manifest)
        return bundle


def _name(title: str, manifest: Mapping[str, Any]) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_.]+', '-', title)}-{manifest['checksum'][:8]}"


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(each) if isinstance(each, list) else each for name, each in fields.items()}


def _shrink(weights: Weights, compact: bool) -> dict[str, NDArray[Any]]:
    stored = {name: np.ascontiguousarray(array) for name, array in weights.items()}
    for name in stored.keys() & EMBEDDINGS:
        rows = stored[name].astype(np.float32, copy=False)
        if compact:
            scale = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-12) / 127
            stored[name], stored[f"{name}.scale"] = np.rint(rows / scale).astype(np.int8), scale
        else:
            stored[name] = rows.astype(np.float16)
    return stored


def _restore(stored: dict[str, NDArray[Any]]) -> Weights:
    for name in stored.keys() & EMBEDDINGS:
        stored[name] = stored[name].astype(np.float32)
        stored[name] *= stored.pop(f"{name}.scale", 1)
    return stored
