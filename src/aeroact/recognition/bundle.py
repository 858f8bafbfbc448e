"""The bundle: a directory with everything that recognition needs. See docs/formats.md."""

import hashlib
import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat

from aeroact import limits
from aeroact.engines.weights import DETECTOR_CREDITS, RELEASES
from aeroact.errors import AeroactError
from aeroact.params import EventParams, PerceptionParams, PreprocessParams
from aeroact.recognition.registry import MODEL_SCHEME, open_model_version
from aeroact.skeleton.layouts import Layout
from aeroact.skeleton.poses import Array
from aeroact.skeleton.windows import WindowConfig
from aeroact.utils.files import require_file, write_bytes
from aeroact.utils.hashing import hash_file
from aeroact.utils.records import FrozenModel, read_json, validate_data, write_json
from aeroact.utils.system import get_cache_directory

FORMAT_VERSION = 1
METADATA_FILE = "bundle.json"
CLASSIFIER_FILE = "classifier.onnx"
WEIGHTS_FILE = "classifier.safetensors"
SHIPPED_DIRECTORIES = {name: Path(__file__).parents[1] / "pretrained" / name for name in ("icao", "maritime")}
SHIPPED_DIRECTORY = SHIPPED_DIRECTORIES["icao"]  # the default
RUN_KEY = "mlflow_run_key"  # in `provenance`
_CHECKSUM_KEY = "sha256"

Classifier = Callable[[Array], tuple[Array, ...]]
"""Maps normalised windows to their scores and familiarity, both [windows, classes]."""


class Thresholds(FrozenModel):
    """The probability and the familiarity above which a window's top class is accepted."""

    score: float
    familiarity: float
    temperature: PositiveFloat = 1.0

    def calibrate_scores(self, scores: Array) -> Array:
        """Return the probabilities `scores` [..., classes] after temperature scaling."""
        scaled = scores.astype(float) ** (1 / self.temperature)
        return scaled / scaled.sum(-1, keepdims=True).clip(1e-300)


class RecognitionConfig(FrozenModel):
    """How tracks become windows, and how a classifier's outputs become events."""

    labels: list[str]
    layout: Layout
    window: WindowConfig
    thresholds: Thresholds
    events: EventParams


class BundleMetadata(RecognitionConfig):
    """The contents of bundle.json."""

    format_version: int = FORMAT_VERSION
    preprocess: PreprocessParams
    perception: PerceptionParams
    checksums: dict[Annotated[str, Field(pattern=r"^\w[\w.]*$")], str]
    licences: dict[str, str]
    provenance: dict[str, str]
    metrics: dict[str, float]

    def write(self, path: Path) -> None:
        """Write the metadata to `path`, with its own checksum."""
        content = self.model_dump(mode="json")
        write_json(path, content | {_CHECKSUM_KEY: _compute_checksum(content)})


def _compute_checksum(content: dict[str, Any]) -> str:
    """Hash the parsed `content`, so that the file's line endings and indentation may change."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Bundle:
    """An opened bundle `directory`, with its verified `metadata`."""

    def __init__(self, directory: Path) -> None:
        self.directory, path = directory, directory / METADATA_FILE
        if not path.is_file():
            cause = f"it has no {METADATA_FILE}" if directory.exists() else "no such directory"
            raise AeroactError(f"{directory}: not a bundle: {cause}")
        content = validate_data(dict[str, Any], read_json(path, limits.BUNDLE_METADATA_BYTES), path)
        if content.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise AeroactError(f"{path}: bundle format {content['format_version']} requires a newer aeroact")
        if content.pop(_CHECKSUM_KEY, None) != _compute_checksum(content):
            raise AeroactError(f"{path}: modified or damaged: it fails its own checksum")
        self.metadata = validate_data(BundleMetadata, content, path)

    @staticmethod
    def from_name(name: str | PathLike[str] | None, base_directory: Path = Path()) -> "Bundle":
        """Open `base_directory / name`, or the model of that URI in MLflow's registry.

        None selects `icao`. The name of a shipped bundle selects it, unless it is also the path of a bundle.
        """
        if str(name).startswith(MODEL_SCHEME):
            return _download_bundle(str(name), base_directory)
        if name is None:
            return Bundle(SHIPPED_DIRECTORY)
        directory = base_directory / Path(name).expanduser()
        return Bundle(
            directory if (directory / METADATA_FILE).exists() else SHIPPED_DIRECTORIES.get(str(name), directory)
        )

    @property
    def is_read_only(self) -> bool:
        """Whether the directory belongs to the package or to the cache."""
        return self.directory in SHIPPED_DIRECTORIES.values() or self.directory.parent == _get_download_directory()

    def has_file(self, name: str) -> bool:
        """Return whether the metadata lists the file `name`."""
        return name in self.metadata.checksums

    def require_known_weights(self, parameter: str) -> None:
        """Raise unless the perception `parameter` names known weights. Others are pickles, which can run code."""
        if (name := getattr(self.metadata.perception, parameter)) not in RELEASES | DETECTOR_CREDITS:
            advice = f"pass them with --{parameter}"
            raise AeroactError(f"{self.directory}: names the weights '{name}', but lacks them; {advice}")

    def get_verified_path(self, name: str) -> Path:
        """Return the path of the bundle's file `name`, after verifying its checksum."""
        path = self.directory / name
        require_file(path)
        limits.check_file_size(path, limits.MODEL_BYTES)
        if hash_file(path) != self.metadata.checksums.get(name):
            raise AeroactError(f"{path}: modified or damaged: its SHA-256 is not the one in {METADATA_FILE}")
        return path


def _get_download_directory() -> Path:
    return get_cache_directory() / "bundles"


def _download_bundle(uri: str, project_directory: Path) -> Bundle:
    """Return the cached bundle of the registered model `uri`, after downloading its missing or damaged files.

    The cache key is the digest of the registry's bundle.json, so neither a moved alias nor a reused version is stale.
    """
    with open_model_version(uri, project_directory) as download_file:
        content = download_file(METADATA_FILE)
        directory = _get_download_directory() / hashlib.sha256(content).hexdigest()[:24]
        write_bytes(directory / METADATA_FILE, content)
        bundle = Bundle(directory)
        for name in bundle.metadata.checksums:
            try:
                bundle.get_verified_path(name)
            except AeroactError:
                write_bytes(directory / name, download_file(name))
                bundle.get_verified_path(name)
    return bundle
