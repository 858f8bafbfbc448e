"""`aeroact quantise`: converts the pose model to INT8, and verifies it against the original on the user's footage."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from aeroact.engines.engine import disable_tensorrt
from aeroact.errors import AeroactError
from aeroact.params import PerceptionParams, PreprocessParams
from aeroact.perception.matching import compute_oks, match_greedily
from aeroact.perception.models import POSE_FILE, resolve_model_file
from aeroact.perception.pipeline import PosePipeline
from aeroact.perception.regions import create_context_region, create_full_frame_region, create_person_crop
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses
from aeroact.utils.files import write_atomically
from aeroact.video.reader import VideoReader

MIN_OKS, MIN_RECALL = 0.95, 0.97
_TOTAL_FRAME_COUNT, _MIN_FRAMES_PER_VIDEO = 240, 8
_MAX_CALIBRATION_INPUTS = 48
_MIN_POSE_COUNT = 10
_PERSON_AREA_FRACTION = 0.53  # of the box: the typical value in COCO


@dataclass(frozen=True)
class Agreement:
    """How well the quantised model reproduces the `pose_count` poses of the original model."""

    mean_oks: float
    recall: float
    pose_count: int

    def __str__(self) -> str:
        return f"detects {self.recall:.1%} of {self.pose_count} poses, with a mean OKS of {self.mean_oks:.3f}"


@disable_tensorrt()
def quantise_pose_model(videos: list[Path], params: PerceptionParams, output_path: Path) -> Agreement:
    """Write the pose model of `params` to `output_path` in INT8, and return its agreement with the original.

    Every fourth processed frame of `videos` calibrates it. It is evaluated on the others, by tracking with it.
    """
    if output_path.suffix != ".onnx":
        raise AeroactError(f"{output_path}: a model's file name must end in .onnx")
    for video in videos:
        VideoReader(video).close()
    model_path = resolve_model_file(POSE_FILE, params)
    inputs: list[Array] = []
    expected = list(_track_videos(model_path, videos, params, inputs))
    if sum(poses.confidence.any(-1).sum() for poses in expected) < _MIN_POSE_COUNT:
        raise AeroactError(f"{videos[0]}: too few people in the first frames; {_MIN_POSE_COUNT} poses are required")
    with write_atomically(output_path) as temporary_path:
        _quantise_model(model_path, inputs[:: 1 + len(inputs) // _MAX_CALIBRATION_INPUTS], temporary_path)
        agreement = _compute_agreement(expected, list(_track_videos(temporary_path, videos, params, [])))
        if agreement.mean_oks < MIN_OKS or agreement.recall < MIN_RECALL:
            limits = f"the minimums are {MIN_RECALL:.0%} and {MIN_OKS}"
            raise AeroactError(f"{output_path}: not written: the INT8 model {agreement}; {limits}")
    return agreement


def _track_videos(
    model_path: Path, videos: list[Path], params: PerceptionParams, calibration_inputs: list[Array]
) -> Iterator[Poses]:
    """Yield the poses of the evaluation frames. From the others, append each type of region to `calibration_inputs`."""
    pipeline = PosePipeline({POSE_FILE: model_path}, params, PreprocessParams())
    frames_per_video = max(_MIN_FRAMES_PER_VIDEO, _TOTAL_FRAME_COUNT // len(videos))
    for path in videos[:: 1 + len(videos) * _MIN_FRAMES_PER_VIDEO // _TOTAL_FRAME_COUNT]:
        with VideoReader(path) as video:
            for index, (frame, poses) in enumerate(islice(pipeline.process_video(video), frames_per_video)):
                if index % 4:
                    yield poses
                    continue
                regions = [create_full_frame_region(frame.buffer.size)]
                for box in poses.box[:2]:
                    regions += [create_person_crop(box, frame.buffer.size), create_context_region(box, 1)]
                calibration_inputs += [region.extract_image(frame.buffer)[None] for region in regions]


def _quantise_model(model_path: Path, calibration_inputs: list[Array], output_path: Path) -> None:
    import onnx
    from onnxruntime import quantization

    class CalibrationReader(quantization.CalibrationDataReader):  # type: ignore[misc]
        feeds = ({"image": image} for image in calibration_inputs)

        def get_next(self) -> dict[str, Array] | None:
            return next(self.feeds, None)

    # The last layer of each branch stays in float32: its channels mix coordinates and logits, whose ranges differ.
    nodes = onnx.load(model_path).graph.node
    activation_inputs = {node.input[0] for node in nodes if node.op_type == "Sigmoid"}
    hidden_layers = [node.name for node in nodes if node.op_type == "Conv" and node.output[0] in activation_inputs]
    logging.getLogger().addFilter(lambda record: "pre-process" not in str(record.msg))  # an inapplicable warning
    with tempfile.TemporaryDirectory() as directory:
        quantization.quantize_static(
            shutil.copyfile(model_path, Path(directory, model_path.name)),  # it writes to its input's directory
            output_path,
            CalibrationReader(),
            nodes_to_quantize=hidden_layers,
            per_channel=True,
            reduce_range=True,  # CPUs without VNNI overflow on 8-bit weights
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"OpTypesToExcludeOutputQuantization": ["Conv"], "QuantizeBias": False},
        )


def _compute_agreement(expected_frames: list[Poses], actual_frames: list[Poses]) -> Agreement:
    similarities, pose_count = [], 0
    for expected, actual in zip(expected_frames, actual_frames, strict=True):
        expected = expected[expected.confidence.max(-1) > 0.5]
        pose_count += len(expected)
        for row, column in match_greedily(boxes.compute_iou(expected.box, actual.box), 0.5).items():
            area = _PERSON_AREA_FRACTION * float(boxes.compute_areas(expected.box[row]))
            is_visible = expected.confidence[row] > 0.5
            similarities.append(compute_oks(expected.keypoints[row], is_visible, area, actual.keypoints[column]))
    return Agreement(float(np.mean(similarities or [0])), len(similarities) / max(pose_count, 1), pose_count)
