"""From decoded frames to their pixels as displayed: square, oriented, and in 8-bit BT.709."""

from collections.abc import Callable, Iterable
from functools import cached_property

import av

from aeroact.video.contrast import ValueRange, has_raw_values, measure_value_range, stretch_contrast
from aeroact.video.frame_buffer import FrameBuffer, Size, create_frame_buffer
from aeroact.video.orientation import Orientation, read_orientation
from aeroact.video.tone_mapping import HDR_TRANSFERS, measure_peak

_ASPECT_RATIO_TOLERANCE = 0.02  # encoders round sizes, as in 854 x 480 and 1920 x 1088


class FrameConverter:
    """Converts the frames of one video. With `mirror`, each is flipped horizontally after it has been oriented.

    `sample_frames` yields frames from the whole video, which determine the contrast of HDR, 16-bit and float frames.
    `default_orientation` applies to frames without a display matrix.
    """

    def __init__(
        self, mirror: bool, sample_frames: Callable[[], Iterable[av.VideoFrame]], default_orientation: Orientation
    ) -> None:
        self._mirror, self._sample_frames, self._default_orientation = mirror, sample_frames, default_orientation
        self._sizes: list[Size] = []  # the first size of each aspect ratio

    @cached_property
    def _value_range(self) -> ValueRange | None:
        return measure_value_range(self._sample_frames())

    @cached_property
    def _hdr_peak(self) -> float:
        return measure_peak(self._sample_frames())

    def _get_orientation(self, frame: av.VideoFrame) -> Orientation:
        """Return the orientation of `frame`, including `mirror`."""
        orientation = read_orientation(frame) or self._default_orientation
        return orientation.flip() if self._mirror else orientation

    def select_size(self, frame: av.VideoFrame, pixel_aspect_ratio: float, orientation: Orientation) -> Size:
        """Return the oriented size of `frame`, or that of an earlier frame of its shape, so that tracks continue."""
        width, height = orientation.rotate_size((max(1, round(frame.width * pixel_aspect_ratio)), frame.height))
        for size in self._sizes:
            if abs(size[0] * height / (size[1] * width) - 1) < _ASPECT_RATIO_TOLERANCE:
                return size
        self._sizes.append((width, height))
        return width, height

    def create_buffer(self, frame: av.VideoFrame, pixel_aspect_ratio: float) -> FrameBuffer:
        """Return the pixels of `frame`, each of which is `pixel_aspect_ratio` times as wide as it is high."""
        orientation = self._get_orientation(frame)
        size = self.select_size(frame, pixel_aspect_ratio, orientation)
        if has_raw_values(frame) and self._value_range:
            frame = stretch_contrast(frame, self._value_range)
        hdr_peak = self._hdr_peak if frame.color_trc in HDR_TRANSFERS else 1.0
        return create_frame_buffer(frame, orientation.rotate_size(size), orientation, hdr_peak)
