"""Objects with transparency: extracting them from one patch of water, and compositing them onto another."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array
from aeroact.video.frame_buffer import FrameBuffer

_MARGIN = 0.25  # body lengths of surrounding water, whose ripples belong to the object
_MAX_LENGTH = 96
_OPAQUE_DIFFERENCE = 60  # RGB distance from the water's colour
_MIN_CONTRAST = 20  # grey levels
_MAX_WATER_DEVIATION = 14  # above this RGB distance, foam or glints would count as the object


class Sprite(NamedTuple):
    """Premultiplied float32 RGBA `pixels` [side, side, 4], centred on an object of `size` (width, height)."""

    pixels: Array
    size: Array


def extract_sprite(frame: FrameBuffer, box: Array, max_deviation: float = _MAX_WATER_DEVIATION) -> Sprite | None:
    """Return the object in `box` of `frame`, or None if it is at the frame's edge or the water exceeds `max_deviation`.

    Opacity is the difference from the water's colour, so submerged limbs take on the colour of other water.
    """
    length, centre = float(boxes.compute_lengths(box)), boxes.compute_centres(box)
    radius = math.ceil(length * (0.5 + _MARGIN))
    left, top = (centre - radius).round().astype(int).tolist()
    image = frame.image[max(top, 0) : top + 2 * radius, max(left, 0) : left + 2 * radius]
    if image.shape[:2] != (2 * radius, 2 * radius):
        return None
    scale = min(_MAX_LENGTH / length, 1)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    size, distances = boxes.compute_sizes(box) * scale, np.abs(np.arange(len(image)) + 0.5 - len(image) / 2)
    window_x, window_y = (np.clip(1 - (distances - x / 2) / (_MARGIN * scale * length), 0, 1) for x in size)
    window = np.outer(window_y, window_x)[..., None]
    is_water = window[..., 0] < 1
    water = np.median(image[is_water], axis=0)
    difference = np.linalg.norm(image - water, axis=-1, keepdims=True)
    if (deviation := np.median(difference[is_water])) > max_deviation + 0.03 * water.mean():
        return None
    alpha = np.clip((difference - 1.5 * deviation) / _OPAQUE_DIFFERENCE, 0, 1)
    return Sprite((np.dstack([image - (1 - alpha) * water, alpha]) * window).astype(np.float32), size)


def composite_sprite(image: Array, sprite: Sprite, centre: Array, scale: float, rotation: Array) -> bool:
    """Draw `sprite` at `centre` of the float32 `image` in place, after `scale` and the linear map `rotation` [2, 2].

    Return whether it stands out from the water's own texture.
    """
    side = max(round(len(sprite.pixels) * scale), 2)
    pixels = cv2.resize(sprite.pixels, (side, side), interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR)
    corners = centre + np.array([[-0.55], [0.55]]) * side
    (left, top), (right, bottom) = corners.clip(0, image.shape[1::-1]).astype(int).tolist()
    matrix = np.column_stack([rotation, centre - (left, top) - 0.5 - rotation @ np.full(2, (side - 1) / 2)])
    layer = cv2.warpAffine(pixels, matrix, (right - left, bottom - top))
    region = image[top:bottom, left:right]
    change, deviation = layer[..., :3] - region * layer[..., 3:], cv2.meanStdDev(region)[1].max()
    region += change
    return bool(np.abs(cv2.blur(change, (3, 3))).max() > _MIN_CONTRAST + 1.5 * deviation)
