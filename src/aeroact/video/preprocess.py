"""Filters that are applied to frames as they are read."""

import cv2

from aeroact.params import PreprocessParams
from aeroact.video.frame_buffer import FrameBuffer


def preprocess_frame(buffer: FrameBuffer, params: PreprocessParams) -> FrameBuffer:
    """Return `buffer` with the filters in `params` applied; the same object if there are none."""
    if params.blur:
        buffer = FrameBuffer(cv2.GaussianBlur(buffer.image, (0, 0), params.blur))
    if params.grayscale:
        buffer = FrameBuffer(cv2.cvtColor(cv2.cvtColor(buffer.image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))
    return buffer
