"""Inference with a converted YOLO model, and decoding of its output maps."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from aeroact.engines.engine import Engine
from aeroact.errors import AeroactError
from aeroact.perception.concurrency import map_concurrently
from aeroact.perception.regions import CROP_SIZES, FREQUENT_CROP_SIZES, PADDING_VALUE, InferenceRegion
from aeroact.skeleton.boxes import compute_iou
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array, Poses
from aeroact.video.frame_buffer import FrameBuffer, Size

BATCH_SIZE, GPU_BATCH_SIZE = 4, 16
NO_POSES = Poses.empty(COCO17)
_NMS_IOU_THRESHOLD = 0.65
_FINE_STRIDE, _COARSE_STRIDE = 8, 32
_TYPICAL_LENGTH = 7  # body length, in cells, of the people that a level detects

ModelInput = tuple[FrameBuffer, InferenceRegion]
_LevelMaps = dict[int, list[Array]]  # by stride, one map [channels, rows, columns] per head


class YoloModel:
    """A pose model or a box detector, from the ONNX file at `path`. A box detector's keypoints have zero confidence."""

    layout = COCO17

    def __init__(self, path: Path) -> None:
        self.engine = Engine(path, allow_reduced_precision=True)
        self.precision, names = self.engine.precision, self.engine.output_names
        self.is_on_gpu = self.engine.is_on_gpu
        self._strides = [int(name.removeprefix("score_")) for name in names if name.startswith("score_")]
        if not self._strides:
            raise AeroactError(f"{path}: not a model converted by aeroact; pass the .pt weights instead")
        self.has_joints = f"joints_{self._strides[0]}" in names

    def __call__(self, frame: FrameBuffer, regions: Sequence[InferenceRegion], min_score: float) -> list[Poses]:
        """Return, for each of `regions`, its detections in `frame` coordinates, by score down to `min_score`."""
        detections = self.detect_in_frames([(frame, region) for region in regions], min_score)
        return [detections[frame, region] for region in regions]

    def detect_in_frames(self, inputs: Sequence[ModelInput], min_score: float) -> dict[ModelInput, Poses]:
        """Return the detections down to `min_score` for each frame and region of `inputs`, which run concurrently."""
        heads = ("score", "box", "joints") if self.has_joints else ("score", "box")

        def detect_batch(batch: list[ModelInput]) -> dict[ModelInput, Poses]:
            pairs = zip(batch, self._run_engine(batch, heads), strict=True)
            return {(frame, x): self._decode_poses(maps, x, frame.size, min_score) for (frame, x), maps in pairs}

        results = map_concurrently(detect_batch, self._create_batches(inputs))
        return {key: poses for result in results for key, poses in result.items()}

    def detect_candidates(
        self, frame: FrameBuffer, region: InferenceRegion, min_score: float, min_small_score: float
    ) -> Poses:
        """Return the score peaks in `region` of `frame`, by descending score, as squares of about one body length.

        The threshold is `min_score` on coarse levels and `min_small_score` on finer ones. Searches rarely detect a new
        person, and omitting the box and joint heads saves a third of their cost.
        """
        [levels] = self._run_engine([(frame, region)], ("score",))
        peaks = []
        for stride, ([logits],) in levels.items():
            min_logit = compute_logit(min_small_score if stride < _COARSE_STRIDE else min_score)
            is_peak = (logits >= min_logit) & (logits == cv2.dilate(logits, np.ones((3, 3))))
            peaks += [(logits[y, x], (x + 0.5) * stride, (y + 0.5) * stride, stride) for y, x in np.argwhere(is_peak)]
        table = np.reshape(sorted(peaks, reverse=True), (-1, 4))
        centres, radii = region.to_frame_coordinates(table[:, 1:3]), table[:, 3:] * _TYPICAL_LENGTH / 2 / region.scale
        return create_poses(np.hstack([centres - radii, centres + radii]), compute_sigmoid(table[:, 0]))

    def _create_batches(self, inputs: Sequence[ModelInput]) -> list[list[ModelInput]]:
        """Group `inputs`: on a GPU all crops, and on a CPU, where each shape has kernels, full batches of one size."""
        crops = [item for item in inputs if item[1].size in CROP_SIZES and not item[1].use_fine_level]
        if self.is_on_gpu:
            batches = [crops[start : start + GPU_BATCH_SIZE] for start in range(0, len(crops), GPU_BATCH_SIZE)]
        else:
            groups = ([item for item in crops if item[1].size == size] for size in CROP_SIZES)
            batches = [
                x[stop - BATCH_SIZE : stop] for x in groups for stop in range(BATCH_SIZE, len(x) + 1, BATCH_SIZE)
            ]
        batched_inputs = {item for batch in batches for item in batch}
        remainder = sorted((item for item in inputs if item not in batched_inputs), key=lambda item: item[1].size)
        return batches + [[item] for item in remainder]  # a change of shape costs a third of a crop

    def _run_engine(self, batch: list[ModelInput], heads: tuple[str, ...]) -> list[_LevelMaps]:
        """Return the output maps of `heads` for each input of `batch`. Smaller images are padded to a common size."""
        first_region, sizes = batch[0][1], [region.size for _, region in batch]
        strides = [stride for stride in self._strides if first_region.use_fine_level or stride > _FINE_STRIDE]
        names = tuple(f"{head}_{stride}" for stride in strides for head in heads)
        # Region sizes are multiples of 32, but some detectors have a level of stride 64.
        width, height = (max(sides) + -max(sides) % max(strides) for sides in zip(*sizes, strict=True))
        images = np.stack([_pad_image(region.extract_image(frame), width, height) for frame, region in batch])
        is_shape_frequent = first_region.size in FREQUENT_CROP_SIZES and not first_region.use_fine_level
        maps = dict(zip(names, self.engine(images, names, is_shape_frequent), strict=True))
        return [
            {x: [maps[f"{head}_{x}"][row, :, : -(-h // x), : -(-w // x)] for head in heads] for x in strides}
            for row, (w, h) in enumerate(sizes)
        ]

    def _decode_poses(self, levels: _LevelMaps, region: InferenceRegion, frame_size: Size, min_score: float) -> Poses:
        cells = []
        for stride, maps in levels.items():
            rows, columns = (maps[0][0] >= compute_logit(min_score)).nonzero()
            cells.append(np.concatenate([[0 * rows + stride, columns, rows], *(x[:, rows, columns] for x in maps)]).T)
        table = np.concatenate(cells)  # [cells, stride + column + row + logit + 4 box distances + 3 per joint]
        if not len(table):
            return NO_POSES
        strides, origins, score = table[:, None, :1], table[:, None, 1:3], compute_sigmoid(table[:, 3])
        box = region.to_frame_boxes((origins + 0.5 + table[:, 4:8].reshape(-1, 2, 2) * [[-1], [1]]) * strides)
        xywh = np.concatenate([box[:, :2], box[:, 2:] - box[:, :2]], axis=1)
        kept = list(cv2.dnn.NMSBoxes(xywh.tolist(), score.tolist(), 0, _NMS_IOU_THRESHOLD))
        # About ten cells detect each person. Their weighted mean has less jitter than the best cell alone.
        weight = (compute_iou(box[kept], box) > _NMS_IOU_THRESHOLD) * score**2
        weight[np.arange(len(kept)), kept] = score[kept] ** 2  # a box of zero area has zero IoU with itself
        weight /= weight.sum(-1, keepdims=True)
        box = (weight @ box).clip(0, (*frame_size, *frame_size))
        if not self.has_joints:
            return create_poses(box, score[kept])
        joints = table[:, 8:].reshape(-1, len(self.layout.joints), 3)
        keypoints = region.to_frame_coordinates(np.einsum("pc,cjd->pjd", weight, (origins + joints[..., :2]) * strides))
        return create_poses(box, score[kept], keypoints, weight @ compute_sigmoid(joints[..., 2]))


def _pad_image(image: Array, width: int, height: int) -> Array:
    rows, columns = height - image.shape[0], width - image.shape[1]
    padding = (PADDING_VALUE,) * 3
    return (
        cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_CONSTANT, value=padding) if rows or columns else image
    )


def create_poses(box: Array, score: Array, keypoints: Array | None = None, confidence: Array | None = None) -> Poses:
    """Return untracked poses of `box` and `score`. Without `keypoints` and `confidence`, they have zero confidence."""
    shape = len(score), len(YoloModel.layout.joints)
    keypoints = np.zeros((*shape, 2)) if keypoints is None else keypoints
    columns = box, score, keypoints, np.zeros(shape) if confidence is None else confidence
    return Poses(np.zeros(len(score), np.int32), *(np.asarray(column, np.float32) for column in columns))


def compute_logit(probability: float) -> float:
    """Return the logit of `probability`."""
    return math.log(probability / (1 - probability))


def compute_sigmoid(logits: Array) -> Array:
    """Return the probabilities of `logits`."""
    return 0.5 + 0.5 * np.tanh(logits / 2)
