"""Inference regions: the parts of a frame that are scaled and rotated into model inputs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aeroact.perception.camera_motion import create_rotation_matrix
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array
from aeroact.video.frame_buffer import FrameBuffer, Size

CROP_SIZES: tuple[Size, ...] = ((128, 192), (128, 224), (192, 192), (192, 224), (224, 224))  # by cost
FREQUENT_CROP_SIZES: tuple[Size, ...] = ((128, 192), (192, 192))  # with lowered arms, and with extended ones
DETAIL_CROP_SIZES: tuple[Size, ...] = ((192, 288), (288, 288))
# Body lengths in input pixels. Below the first, the model often misses a raised arm; below the second, other joints.
CROP_LENGTH, GROUP_LENGTH = 172, 110
DETAIL_CROP_LENGTH = 250  # for arms that are hard to see
MIN_CROP_MARGIN, CROP_MARGIN, WIDE_CROP_MARGIN = 0.04, 0.13, 0.4  # body lengths
MAX_REGION_SIDE = 896  # bounds every input, so that one TensorRT engine can be built for all
_FULL_FRAME_PIXELS = 640 * 360
_MAX_FULL_FRAME_SCALE = _MAX_CHANGE_SCALE = 1.5
_CONTEXT_SIDE = 256
_MAGNIFICATION = 2
_OVERHEAD_PIXELS = 15_000  # the fixed cost of one inference, in pixels of input
_TILE_STEP: Size = (640, 384)
_TILE_OVERLAP = 24
_DETECTOR_SCALES = 0.25, 1.0
_DETAIL_LENGTH, _DETAIL_SIZE = 36, (96, 96)  # input pixels
_TILE_BORDER, _CONTEXT_BORDER = 32, 16
_PART_MARGIN, _PART_STEP = 48, 128  # input pixels
_STRIDE = 32  # of the model's coarsest level
PADDING_VALUE = 114  # the grey that YOLO was trained with
_QUARTER_TURNS = np.array([[[1, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]], [[0, -1], [1, 0]]])


@dataclass(frozen=True)
class InferenceRegion:
    """The part of a frame centred on (`x`, `y`) that fills a model input of `size`."""

    x: float
    y: float
    scale: float  # input pixels per frame pixel
    size: Size
    use_fine_level: bool = True  # the model's finest level is a quarter of its cost, and only small people need it
    quarter_turns: int = 0  # anticlockwise; the models were trained on upright people
    # Grey pixels on each side. Small people score several times higher with a border, because in training they
    # appeared in downscaled, padded images.
    border: int = 0
    roll: float = 0  # a further anticlockwise rotation in radians, which `box` ignores
    use_compact_detector: bool = False  # instead of a YOLO model

    @property
    def cost(self) -> int:
        """The estimated inference cost, in pixels of input."""
        return self.size[0] * self.size[1] + _OVERHEAD_PIXELS

    @cached_property
    def box(self) -> Array:
        """The covered box in frame coordinates, without the border."""
        size = self.size[::-1] if self.quarter_turns % 2 else self.size
        half_width, half_height = ((side / 2 - self.border) / self.scale for side in size)
        return np.array([self.x - half_width, self.y - half_height, self.x + half_width, self.y + half_height])

    @cached_property
    def _rotation(self) -> Array:
        return _QUARTER_TURNS[self.quarter_turns] @ create_rotation_matrix(self.roll)

    @property
    def matrix(self) -> Array:
        """The affine transform [2, 3] from frame coordinates to input coordinates."""
        linear = self.scale * self._rotation
        return np.column_stack([linear, np.array(self.size) / 2 - linear @ (self.x, self.y)])

    def rotate(self, quarter_turns: int) -> "InferenceRegion":
        """Return a region that covers the same box as this unrotated one, rotated by `quarter_turns`."""
        return replace(self, size=self.size[::-1] if quarter_turns % 2 else self.size, quarter_turns=quarter_turns)

    def extract_image(self, frame: FrameBuffer) -> Array:
        """Return the RGB model input [height, width, 3] for this region of `frame`."""
        image = frame.warp_region(self.matrix, self.size, PADDING_VALUE)
        if border := self.border:
            image[:border] = image[-border:] = image[:, :border] = image[:, -border:] = PADDING_VALUE
        return image

    def to_frame_coordinates(self, points: Array) -> Array:
        """Return `points` [..., 2] transformed from input coordinates to frame coordinates."""
        offsets = (points - np.array(self.size) / 2) @ self._rotation / self.scale
        return np.asarray(offsets + np.array((self.x, self.y)), np.float32)

    def to_frame_boxes(self, corners: Array) -> Array:
        """Return the boxes [N, 4] in the frame for the two `corners` [N, 2, 2] of boxes in input coordinates.

        A person does not fill a box's corners, so each result encloses the ellipse that is inscribed in its box.
        """
        centres = self.to_frame_coordinates(corners.sum(1) / 2)
        radii = np.sqrt((corners[:, 1] - corners[:, 0]) ** 2 @ self._rotation**2) / (2 * self.scale)
        return np.concatenate([centres - radii, centres + radii], axis=1, dtype=np.float32)

    def is_truncated(self, detected_boxes: Array, frame_size: Size) -> Array:
        """Return a mask of the `detected_boxes` that touch an edge of this region inside a frame of `frame_size`."""
        tolerance = 3 / self.scale
        is_at_edge = (detected_boxes - self.box) * (1, 1, -1, -1) < tolerance
        is_interior_edge = (self.box - (0, 0, *frame_size)) * (1, 1, -1, -1) > tolerance
        return (is_at_edge & is_interior_edge).any(-1)


def create_person_crop(
    box: Array,
    frame_size: Size,
    margin: float = CROP_MARGIN,
    quarter_turns: int = 0,
    is_detailed: bool = False,
    roll: float = 0,
) -> InferenceRegion:
    """Return the crop of `box` plus `margin`, clipped to `frame_size` and rotated by `quarter_turns` and `roll`.

    It has the smallest size in which `box` is `CROP_LENGTH` long, or failing that, the largest scale.
    """
    left, top, right, bottom = box.tolist()
    length = max(right - left, bottom - top, 1)
    left, top = max(left - margin * length, 0), max(top - margin * length, 0)
    right, bottom = min(right + margin * length, frame_size[0]), min(bottom + margin * length, frame_size[1])
    width, height = (max(right - left, 8), max(bottom - top, 8))[:: -1 if quarter_turns % 2 else 1]
    sizes, input_length = (DETAIL_CROP_SIZES, DETAIL_CROP_LENGTH) if is_detailed else (CROP_SIZES, CROP_LENGTH)
    scales = {size: min(size[0] / width, size[1] / height) * math.cos(roll) for size in sizes}
    size = max(sizes, key=lambda size: min(scales[size], input_length / length))
    return InferenceRegion((left + right) / 2, (top + bottom) / 2, scales[size], size, False, quarter_turns, 0, roll)


def create_magnified_crop(box: Array, source: InferenceRegion) -> InferenceRegion:
    """Return the smallest crop at the centre of `box`, a candidate in `source`, whose size is only a rough guess."""
    x, y = boxes.compute_centres(box).tolist()
    return InferenceRegion(x, y, _MAGNIFICATION * source.scale, CROP_SIZES[0], False, source.quarter_turns)


def create_group_region(member_boxes: Array, frame_size: Size) -> InferenceRegion | None:
    """Return the region in which all `member_boxes` are `GROUP_LENGTH` long or more, or None if it is too large."""
    scale = GROUP_LENGTH / float(boxes.compute_lengths(member_boxes).min())
    expanded = boxes.expand_boxes(member_boxes, CROP_MARGIN).clip(0, 2 * frame_size)
    (left, top), (right, bottom) = expanded[:, :2].min(0).tolist(), expanded[:, 2:].max(0).tolist()
    size = _round_up_to_stride((right - left) * scale), _round_up_to_stride((bottom - top) * scale)
    if max(size) > MAX_REGION_SIDE:
        return None
    return InferenceRegion((left + right) / 2, (top + bottom) / 2, scale, size, use_fine_level=False)


def create_context_region(
    box: Array, max_scale: float, quarter_turns: int = 0, allow_border: bool = False
) -> InferenceRegion:
    """Return a region around an approximate `box`, at up to `max_scale` and rotated by `quarter_turns`.

    With `allow_border`, the region has a border if `box` is small in it.
    """
    (x, y), length = boxes.compute_centres(box).tolist(), boxes.compute_lengths(box)
    scale = min(max_scale, 0.8 * _CONTEXT_SIDE / max(float(length), 1))
    border = _CONTEXT_BORDER if allow_border and length * scale < _CONTEXT_SIDE / 2 else 0
    return InferenceRegion(x, y, scale, (_CONTEXT_SIDE, _CONTEXT_SIDE), quarter_turns=quarter_turns, border=border)


def create_full_frame_region(frame_size: Size, pixel_count: int = _FULL_FRAME_PIXELS) -> InferenceRegion:
    """Return the region that covers a frame of `frame_size` with an input of up to about `pixel_count` pixels."""
    width, height = frame_size
    scale = min(math.sqrt(pixel_count / width / height), _MAX_FULL_FRAME_SCALE, MAX_REGION_SIDE / max(frame_size))
    size = _round_up_to_stride(width * scale), _round_up_to_stride(height * scale)
    return InferenceRegion(width / 2, height / 2, scale, size)


def create_tile_regions(frame_size: Size) -> list[InferenceRegion]:
    """Return overlapping tiles that cover `frame_size` at scale 1; none if the full-frame region is near that scale."""
    if create_full_frame_region(frame_size).scale > 0.8:
        return []
    return _create_tiles(frame_size, 1.0, _TILE_BORDER)


def create_detector_regions(frame_size: Size) -> list[InferenceRegion]:
    """Return the tiles in which a compact detector searches `frame_size`: first for large people, then small ones."""
    tiles = [tile for scale in _DETECTOR_SCALES for tile in _create_tiles(frame_size, scale, 0)]
    return [replace(tile, use_compact_detector=True) for tile in tiles]


def create_detail_region(box: Array) -> InferenceRegion:
    """Return the small region around `box` in which a compact detector is most accurate."""
    left, top, right, bottom = box.tolist()
    scale = min(_DETAIL_LENGTH / max(right - left, bottom - top, 1), _MAGNIFICATION)
    return InferenceRegion((left + right) / 2, (top + bottom) / 2, scale, _DETAIL_SIZE, use_compact_detector=True)


def _create_tiles(frame_size: Size, scale: float, border: int) -> list[InferenceRegion]:
    sides, centres = [], []
    for length, step in zip((side * scale for side in frame_size), _TILE_STEP, strict=True):
        tile_count = math.ceil(length / step)
        sides.append(_round_up_to_stride((length + _TILE_OVERLAP * (tile_count - 1)) / tile_count))
        centres.append(((np.linspace(0, length - sides[-1], tile_count).round() + sides[-1] / 2) / scale).tolist())
    size = sides[0] + 2 * border, sides[1] + 2 * border
    return [InferenceRegion(x, y, scale, size, border=border) for y in centres[1] for x in centres[0]]


def create_change_region(changed_box: Array, tile: InferenceRegion) -> InferenceRegion:
    """Return a small square around `changed_box`, a part of `tile`; else a strip of `tile`; else all of it."""
    if not tile.border:
        return tile
    (x, y), sizes = boxes.compute_centres(changed_box).tolist(), boxes.compute_sizes(changed_box) + 2 * _TILE_OVERLAP
    scales = (_CONTEXT_SIDE - 2 * _CONTEXT_BORDER) / sizes
    if scales.min() >= 1:
        scale, size = min(float(scales.min()), _MAX_CHANGE_SCALE), (_CONTEXT_SIDE, _CONTEXT_SIDE)
        return InferenceRegion(x, y, scale, size, quarter_turns=tile.quarter_turns, border=_CONTEXT_BORDER)
    width, height = tile.size[:: -1 if tile.quarter_turns % 2 else 1]
    if sizes[0] <= _CONTEXT_SIDE - 2 * tile.border:
        return replace(tile, x=x, size=(_CONTEXT_SIDE, height)).rotate(tile.quarter_turns)
    if sizes[1] <= _CONTEXT_SIDE - 2 * tile.border:
        return replace(tile, y=y, size=(width, _CONTEXT_SIDE)).rotate(tile.quarter_turns)
    return tile


def create_frame_part_region(changed_box: Array, frame_region: InferenceRegion) -> InferenceRegion:
    """Return the part of the unrotated `frame_region` around `changed_box`, at its scale, in one of a few sizes."""
    sides, centres, scale = [], [], frame_region.scale
    for axis, full_side in enumerate(frame_region.size):
        start, stop = changed_box[axis::2].tolist()
        step_count = math.ceil(((stop - start) * scale + 2 * _PART_MARGIN) / _PART_STEP)
        sides.append(side := min(step_count * _PART_STEP, full_side))
        lower, upper = (frame_region.box[axis::2] + np.array([side, -side]) / 2 / scale).tolist()
        centres.append(min(max((start + stop) / 2, lower), upper))
    is_whole = tuple(sides) == frame_region.size
    return frame_region if is_whole else InferenceRegion(centres[0], centres[1], scale, (sides[0], sides[1]))


def _round_up_to_stride(length: float) -> int:
    return math.ceil(length / _STRIDE - 1e-6) * _STRIDE
