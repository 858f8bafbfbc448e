"""The ONNX files that perception runs, keyed by their file names in a bundle."""

import zipfile
from pathlib import Path

from aeroact.engines.weights import find_weights
from aeroact.engines.yolo_export import convert_yolo_weights
from aeroact.errors import AeroactError
from aeroact.params import PerceptionParams
from aeroact.utils.cache import protect_entry, read_entry, write_entry
from aeroact.utils.hashing import hash_file
from aeroact.utils.system import get_cache_directory

POSE_FILE, DETECTOR_FILE, KEYPOINTS_FILE = MODEL_FILES = "pose.onnx", "detector.onnx", "keypoints.onnx"
MODEL_PARAMETERS = {POSE_FILE: "weights", DETECTOR_FILE: "detector", KEYPOINTS_FILE: "keypoints"}


def resolve_model_file(name: str, params: PerceptionParams, base_directory: Path = Path()) -> Path:
    """Return the ONNX path of the model `name` in `params`, whose relative paths start at `base_directory`."""
    weights = getattr(params, MODEL_PARAMETERS[name])
    if name == KEYPOINTS_FILE:
        path = find_weights(weights, base_directory)
        return _extract_onnx(path) if path.suffix == ".zip" else path
    return convert_yolo_weights(weights, base_directory, params.classes if name == DETECTOR_FILE else None)


def list_required_models(params: PerceptionParams) -> list[str]:
    """Return the file names of the models that `params` sets."""
    return [name for name, parameter in MODEL_PARAMETERS.items() if getattr(params, parameter)]


def resolve_model_files(params: PerceptionParams, base_directory: Path = Path()) -> dict[str, Path]:
    """Return the ONNX path of each model in `params` by file name. Relative paths start at `base_directory`."""
    return {name: resolve_model_file(name, params, base_directory) for name in list_required_models(params)}


def _extract_onnx(archive_path: Path) -> Path:
    """Extract the ONNX file of an MMPose archive into the cache, and return its path."""
    output_path = protect_entry(get_cache_directory() / "onnx" / f"{hash_file(archive_path)[:24]}.onnx")
    if read_entry(output_path) is None:
        try:
            with zipfile.ZipFile(archive_path) as archive:
                [name] = (name for name in archive.namelist() if Path(name).match("[!.]*.onnx"))
                write_entry(output_path, archive.read(name))
        except (zipfile.BadZipFile, ValueError):
            raise AeroactError(f"{archive_path}: not an archive with exactly one ONNX file") from None
    return output_path
