"""`aeroact mmpose`: converts a top-down MMPose model. MMPose's dependencies require a separate environment."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from aeroact.engines.engine import disable_tensorrt
from aeroact.engines.weights import SAMPLE_PHOTO_BOXES, load_sample_photo
from aeroact.errors import AeroactError
from aeroact.perception.top_down import TopDownModel
from aeroact.skeleton.poses import Array
from aeroact.utils.files import require_file, write_atomically
from aeroact.video.frame_buffer import FrameBuffer

_SCRIPT_PATH = Path(__file__).with_name("mmpose_export.py")
_MIN_AGREEMENT = 0.8  # below 1: where a heatmap has two similar peaks, rounding selects between them
_MAX_DISTANCE = 1.0  # in pixels of the model's input


@disable_tensorrt()
def convert_mmpose_model(config: Path, checkpoint: Path, python: Path, output_path: Path) -> float:
    """Export `config` and `checkpoint` to `output_path` with the interpreter `python`.

    Return the fraction of keypoints within one input pixel of those of MMPose's `inference_topdown`.
    """
    if output_path.suffix != ".onnx":
        raise AeroactError(f"{output_path}: a model's file name must end in .onnx")
    for path in (config, checkpoint, python):
        require_file(path)
    photo = load_sample_photo()
    with write_atomically(output_path) as temporary_path, tempfile.TemporaryDirectory() as directory:
        np.savez(Path(directory, "inputs.npz"), image=photo[..., ::-1], boxes=SAMPLE_PHOTO_BOXES)
        # -I keeps the script's directory off sys.path, where this module would shadow the package mmpose.
        command = list(map(str, [python, "-I", _SCRIPT_PATH, config, checkpoint, temporary_path, directory]))
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode:
            cause = result.stderr.strip().rpartition("\n")[2]
            raise AeroactError(f"{config}: MMPose could not convert the model: {cause}")
        expected = np.load(Path(directory, "keypoints.npy"))
        agreement = _compute_agreement(TopDownModel(temporary_path), FrameBuffer(photo), expected)
        if agreement < _MIN_AGREEMENT:
            cause = f"{agreement:.0%} of its keypoints match MMPose's, below the minimum of {_MIN_AGREEMENT:.0%}"
            raise AeroactError(f"{output_path}: not written: {cause}")
    return agreement


def _compute_agreement(model: TopDownModel, frame: FrameBuffer, expected: Array) -> float:
    matches = []
    for box, expected_keypoints in zip(SAMPLE_PHOTO_BOXES, expected, strict=True):
        region = model.create_region(box)
        keypoints, scores = model.estimate_keypoints(frame, region)
        distances = region.scale * np.linalg.norm(keypoints - expected_keypoints, axis=-1)
        matches += (distances <= _MAX_DISTANCE)[scores > 0].tolist()  # without a peak, MMPose returns a corner
    return float(np.mean(matches or [0]))
