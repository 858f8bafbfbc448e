"""Detection metrics, on plain arrays."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact.detectors.annotations import AnnotatedImage, Category
from aeroact.detectors.scoring import compute_metrics, match_detections, select_threshold
from aeroact.perception.yolo import create_poses

BOXES = np.array([[0, 0, 10, 10], [100, 0, 140, 40], [200, 0, 400, 50], [500, 0, 600, 50], [700, 0, 800, 50]])
CATEGORIES = np.array([Category.PERSON] * 3 + [Category.IGNORED, Category.BOAT])


def create_result(boxes, scores):
    image = AnnotatedImage(Path("a.jpg"), "", None, BOXES, CATEGORIES)
    return match_detections(image, BOXES, create_poses(np.reshape(boxes, (-1, 4)), np.array(scores)))


def test_metrics_count_duplicate_and_boat_as_false_and_skip_ignored_region():
    head = [110, 10, 120, 20]  # a hit by its centre, but not by IoU
    result = create_result([BOXES[0], BOXES[0], head, BOXES[3], BOXES[4], BOXES[2]], [0.9, 0.8, 0.7, 0.6, 0.5, 0.2])
    assert compute_metrics([result], 0.35) == pytest.approx(
        {"image_count": 1, "person_count": 3, "false_per_image": 2, "recall": 2 / 3, "precision": 0.5}
        | {"ap": (1 + 2 / 3 + 3 / 5) / 3, "ap50": (1 + 2 / 5) / 3, "recall_at_precision_80": 1 / 3}
        | {"recall_0_to_16px": 1, "recall_32_to_64px": 1, "recall_from_128px": 0}
        | {"person_count_0_to_16px": 1, "person_count_32_to_64px": 1, "person_count_from_128px": 1}
    )


def test_threshold_separates_hits_from_false_boxes():
    assert select_threshold([create_result([*BOXES[:3], BOXES[4]], [0.9, 0.8, 0.7, 0.3])]) == pytest.approx(0.5)
    assert select_threshold([create_result(BOXES[:3], [0.9, 0.8, 0.7])]) == pytest.approx(0.35)  # below every hit
    assert select_threshold([create_result([], [])]) is None


def test_threshold_prefers_recall_where_f1_is_nearly_equal():
    certain, doubtful = (
        create_result(BOXES[:3], [0.9] * 3),
        create_result([BOXES[4], BOXES[4], BOXES[0]], [0.6, 0.6, 0.5]),
    )
    assert select_threshold([certain] * 20 + [doubtful]) < 0.5


@given(st.lists(st.tuples(st.integers(0, 4), st.floats(0.125, 1, width=32)), max_size=12))
def test_each_person_matches_at_most_once_and_metrics_are_fractions(rows):
    result = create_result([BOXES[row] for row, _ in rows], [score for _, score in rows])
    hits, metrics = result.matches[result.matches >= 0], compute_metrics([result], 0)
    assert sorted(hits) == sorted({row for row, _ in rows if row < 3})
    assert 0 <= metrics["ap50"] <= metrics["ap"] <= metrics["recall"] + 1e-9
