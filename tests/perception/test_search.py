"""Verification of search candidates, with a stub in place of the network."""

import numpy as np
import pytest

from aeroact.perception.inference import PersonDetector
from aeroact.perception.regions import create_full_frame_region
from aeroact.perception.search import PersonSearch
from aeroact.perception.yolo import NO_POSES, create_poses
from aeroact.video.frame_buffer import FrameBuffer


class ContextOnlyModel:
    """Detects one object at (320, 180) that fills `fraction` of a context region, and nothing in crops."""

    def __init__(self, fraction):
        self._fraction = fraction

    def detect_candidates(self, *_):
        return create_poses(np.array([[290, 150, 350, 210]]), np.array([0.9]))

    def __call__(self, frame, regions, min_score):
        centre = np.array([[320, 180] * 2])
        detections = [create_poses(centre + (x.box - centre) * self._fraction, np.array([0.9])) for x in regions]
        return [poses if x.use_fine_level else NO_POSES for x, poses in zip(regions, detections, strict=True)]


@pytest.mark.parametrize(("fraction", "tracked_right", "expected_count"), [(0.5, 280, 1), (1, 150, 1), (1, 280, 0)])
def test_candidate_without_pose_is_rejected_if_truncated_and_touching_larger_person(
    fraction, tracked_right, expected_count
):
    model, frame = ContextOnlyModel(fraction), FrameBuffer(np.zeros((360, 640, 3), np.uint8))
    search = PersonSearch(PersonDetector(model, model, 0.35))
    tracked = create_poses(np.array([[0, -100, tracked_right, 460]]), np.ones(1))
    assert len(search.search_regions(frame, [create_full_frame_region(frame.size)], tracked)) == expected_count
