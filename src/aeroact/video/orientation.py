"""The rotation and reflection with which a frame is displayed."""

import math
from contextlib import suppress
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type

from aeroact.skeleton.poses import Array

_QUARTER_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class Orientation:
    """An anticlockwise `rotation` of 0 to 359 degrees, followed by a horizontal flip if `is_mirrored`."""

    rotation: int = 0
    is_mirrored: bool = False

    def flip(self) -> "Orientation":
        """Return this orientation, followed by a horizontal flip."""
        return Orientation(self.rotation, not self.is_mirrored)

    def rotate_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Return the size of an image of `size` after `orient_image`."""
        return (size[1], size[0]) if self.rotation % 180 == 90 else size

    def orient_image(self, image: Array) -> Array:
        """Return `image` as displayed. As in FFmpeg, an angle that is no multiple of 90 degrees crops the corners."""
        if self.rotation % 90:
            height, width = image.shape[:2]
            matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), self.rotation, 1)
            image = cv2.warpAffine(image, matrix, (width, height))
        elif self.rotation:
            image = cv2.rotate(image, _QUARTER_TURNS[self.rotation])
        return cv2.flip(image, 1) if self.is_mirrored else image


def read_orientation(frame: av.VideoFrame) -> Orientation | None:
    """Return the orientation in the display matrix of `frame`, into which FFmpeg also converts EXIF, or None."""
    if (side_data := _read_side_data(frame).get(Type.DISPLAYMATRIX)) is None:
        return None
    a, b, _, c, d = np.frombuffer(side_data, np.int32)[:5].tolist()
    is_mirrored = a * d < b * c
    angle = math.atan2(-b / (math.hypot(b, d) or 1), (-a if is_mirrored else a) / (math.hypot(a, c) or 1))
    return Orientation(round(math.degrees(angle)) % 360, is_mirrored)


def _read_side_data(frame: av.VideoFrame) -> SideDataContainer:
    # `frame.side_data` would create a reference cycle, which keeps the pixels until a garbage collection.
    try:
        return SideDataContainer(frame)  # type: ignore[call-arg]
    except ValueError:  # PyAV 17 stops at a type that it does not know, such as EXIF, which follows the display matrix
        side_data = SideDataContainer.__new__(SideDataContainer)
        with suppress(ValueError):
            SideDataContainer.__init__(side_data, frame)  # type: ignore[call-arg]
        return side_data
