"""Distinguishing the crew of a boat from people in the water. In doubt, a person is in the water."""

from collections.abc import Callable

import numpy as np

from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses
from aeroact.video.frame_buffer import FrameBuffer

_OUTLINE_MARGIN, _OUTLINE_SIDE = 0.15, 16  # in lengths of the box, and samples
_MAX_WATER_DIFFERENCE, _MIN_WATER_FRACTION = 25, 0.4  # 8-bit levels, and of an outline


def remove_people_on_boats(
    frame: FrameBuffer, people: Poses, find_boats: Callable[[FrameBuffer, Array], Array]
) -> Poses:
    """Return `people` without those in `frame` who are in a boat from `find_boats`, and not surrounded by water."""

    def is_on_boat(person: Poses) -> bool:
        left, top, right, bottom = box = person.box[0]
        parts = [box]
        if person.confidence.any():  # in an oblique view, only the lower body of the crew is against the boat
            parts.append(np.array([left, (top + 2 * bottom) / 3, right, bottom]))
        return any(not _is_surrounded_by_water(frame, x, boat) for boat in find_boats(frame, box) for x in parts)

    return people[[row for row, person in enumerate(people) if not is_on_boat(person)]]


def _is_surrounded_by_water(frame: FrameBuffer, box: Array, boat_box: Array) -> bool:
    """Return whether much of the outline of `box` in `frame` has the colour of the water around `boat_box`."""
    water, outline = (_sample_outline(frame, boxes.expand_boxes(x, _OUTLINE_MARGIN)) for x in (boat_box, box))
    differences = np.abs(outline - np.median(water, axis=0)).max(-1)
    return bool(np.mean(differences < _MAX_WATER_DIFFERENCE) > _MIN_WATER_FRACTION)


def _sample_outline(frame: FrameBuffer, box: Array) -> Array:
    """Return colours [N, 3] along the edges of the part of `box` that is inside `frame`."""
    box = box.clip(0, 2 * frame.size)
    scales = _OUTLINE_SIDE / boxes.compute_sizes(box).clip(1)
    image = frame.warp_region(np.column_stack([np.diag(scales), -scales * box[:2]]), (_OUTLINE_SIDE,) * 2, 0)
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
