"""Validating and converting the images and times that callers pass frame by frame."""

import logging
import math
from numbers import Real
from typing import Any

import cv2
import numpy as np

from aeroact.errors import AeroactError
from aeroact.video.frame_buffer import FrameBuffer

logger = logging.getLogger(__name__)

_LONG_INTERVAL_SECONDS = 1.0  # frame numbers advance by this, and milliseconds by more
_LONG_INTERVAL_COUNT = 3


class FrameInput:
    """Converts arrays that are in `bgr` or RGB order, and that show a `mirror` image or not."""

    def __init__(self, bgr: bool, mirror: bool) -> None:
        self._bgr, self._mirror = bgr, mirror
        self._previous_time, self._long_interval_count, self._has_warned = math.inf, 0, False

    def convert_frame(self, image: Any, time: Any) -> tuple[FrameBuffer, float]:
        """Return `image`, a `uint8` array or a PIL image, as an RGB buffer, and `time` as a Python float."""
        is_array = isinstance(image, np.ndarray)
        if not (is_array or hasattr(image, "convert")):
            cause = "; cv2.imread and VideoCapture.read return None when they fail" if image is None else ""
            raise AeroactError(f"`image` must be a NumPy array or a PIL image, not {type(image).__name__}{cause}")
        buffer = FrameBuffer(image if is_array else np.asarray(image.convert("RGB")))
        if self._bgr and is_array:
            buffer = FrameBuffer(cv2.cvtColor(buffer.image, cv2.COLOR_BGR2RGB))
        return buffer.flip_horizontally() if self._mirror else buffer, self._convert_time(time)

    def _convert_time(self, time: Any) -> float:
        if not (isinstance(time, Real) and math.isfinite(time)):
            raise AeroactError(f"`time` must be a finite number of seconds, not {time!r}")
        interval, self._previous_time = float(time) - self._previous_time, float(time)
        self._long_interval_count = self._long_interval_count + 1 if interval >= _LONG_INTERVAL_SECONDS else 0
        if self._long_interval_count == _LONG_INTERVAL_COUNT and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "`time` advances by %g seconds per frame, too much to track people or recognise actions;"
                " if it is in milliseconds or frame numbers, convert it to seconds",
                interval,
            )
        return float(time)
