"""Contrast stretching of 16-bit and floating-point frames, such as those of a radiometric thermal camera."""

from collections.abc import Iterable

import av
import cv2
import numpy as np

from aeroact.skeleton.poses import Array
from aeroact.video.tone_mapping import HDR_TRANSFERS

ValueRange = tuple[float, float]  # the values that become black and white

_SAMPLE_PIXELS = 80_000  # per frame
_PERCENTILES = (0.5, 99.5)
_MAX_HEADROOM = 0.5  # of the percentile range, for small warm or cold objects; a fire or the sun saturates
_MIN_GREY_SPAN, _MIN_COLOUR_SPAN = 1 / 2, 1 / 8  # the fraction of full scale that footage meant for display uses


def has_raw_values(frame: av.VideoFrame) -> bool:
    """Return whether `frame` is grey or RGB of more than 10 bits, and may therefore hold sensor values."""
    is_grey_or_rgb = frame.format.name.startswith(("gray", "ya", "rgb", "bgr", "gbr"))
    return is_grey_or_rgb and frame.format.components[0].bits > 10 and frame.color_trc not in HDR_TRANSFERS


def measure_value_range(frames: Iterable[av.VideoFrame]) -> ValueRange | None:
    """Return the range to stretch for all of `frames`, or None if they are blank or already use their full scale."""
    samples, is_grey = [], True
    for frame in filter(has_raw_values, frames):
        values = _read_values(frame)
        is_grey, step = values.ndim == 2, max(1, round((frame.width * frame.height / _SAMPLE_PIXELS) ** 0.5))
        values = cv2.medianBlur(np.nan_to_num(values, posinf=0, neginf=0), 3)[::step, ::step]  # removes dead pixels
        values = values[(values != 0) & (np.abs(values) < 1e30) & (values != -9999)]  # markers of missing data
        if values.size and values.min() < values.max():
            samples.append(values)
    if not samples:
        return None
    values = np.concatenate(samples)
    minimum, maximum = float(values.min()), float(values.max())
    low, high = np.percentile(values, _PERCENTILES).tolist()
    if minimum >= 0 and maximum <= 1 and high - low > (_MIN_GREY_SPAN if is_grey else _MIN_COLOUR_SPAN):
        return None
    headroom = _MAX_HEADROOM * (high - low) or np.inf
    return max(minimum, low - headroom), min(maximum, high + headroom)


def stretch_contrast(frame: av.VideoFrame, value_range: ValueRange) -> av.VideoFrame:
    """Return `frame` in 8 bits, with `value_range` mapped to 0 to 255. Missing values take those around them."""
    low, high = value_range
    values = _read_values(frame)
    levels = np.nan_to_num((values.clip(low, high) - low) * (255 / (high - low)) + 0.5).astype(np.uint8)
    if (is_missing := ~np.isfinite(values)).any():
        levels = np.where(is_missing, cv2.medianBlur(levels, 3), levels)
    return av.VideoFrame.from_ndarray(levels if levels.ndim == 3 else cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB), "rgb24")


def _read_values(frame: av.VideoFrame) -> Array:
    """Return the pixels of `frame` as float32 [height, width] or [height, width, 3]. Integers are scaled to 0 to 1."""
    is_grey = len(frame.format.components) < 3
    if "f32" in frame.format.name or "f16" in frame.format.name:
        return frame.to_ndarray(format="grayf32le" if is_grey else "gbrpf32le", threads=1)
    return frame.to_ndarray(format="gray16le" if is_grey else "rgb48le", threads=1) / np.float32(65535)
