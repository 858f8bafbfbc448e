import numpy as np
import pytest

from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.windows import normalise_windows
from aeroact.training.augment import mirror_windows
from aeroact.training.handedness import find_sided_labels
from tests.support.synthetic_skeletons import synthesise_gestures


def create_window_pair(action, seed, transform=lambda points: points):
    windows = normalise_windows(transform(synthesise_gestures((action, 1), seed=seed).keypoints[None]), COCO17)
    return windows, mirror_windows(windows, COCO17)


@pytest.mark.parametrize("count", [1, 3, 8])
@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ({"a": ["wave_left"], "b": ["flap"], "no_action": ["rest", "hug"]}, set()),
        ({"a": ["wave_left"], "b": ["wave_right"], "c": ["flap"]}, {"a", "b"}),
        ({"a": ["wave_left"], "b": ["flap"], "no_action": ["rest", "hug", "wave_right"]}, {"a", "no_action"}),
        ({"a": ["wave_left", "wave_right"], "b": ["flap"]}, set()),
    ],
    ids=["one side only", "other side is a class", "other side is no_action", "both sides"],
)
def test_find_sided_labels_requires_class_on_other_side(classes, expected, count):
    seeds = iter(range(100))
    pairs = {label: [create_window_pair(x, next(seeds)) for x in actions * count] for label, actions in classes.items()}
    assert find_sided_labels(pairs) == expected


def test_find_sided_labels_detects_difference_smaller_than_that_between_viewpoints():
    rng = np.random.default_rng(0)

    def create_pair(wrist_index, seed):
        def raise_wrist(points):
            points[:, :, wrist_index, 1] -= 0.2 * np.ptp(points[0, 0, [5, 11], 1])
            return points * rng.uniform(0.5, 1.5, 2).astype(np.float32)

        return create_window_pair("rest", seed, raise_wrist)

    pairs = {str(index): [create_pair(index, 20 * index + seed) for seed in range(12)] for index in (9, 10)}
    assert find_sided_labels(pairs) == {"9", "10"}


def test_find_sided_labels_rarely_finds_side_among_many_small_classes():
    def create_class(rng):
        """Return five samples of a symmetric posture, which vary much more than the classes, in a few directions."""
        posture = rng.normal(size=(1, 1, 17, 3)) / 10
        samples = posture + mirror_windows(posture, COCO17) + np.tensordot(rng.normal(size=(5, 12)), directions, 1)
        return [(x, mirror_windows(x, COCO17)) for x in samples]

    rng = np.random.default_rng(0)
    directions = rng.normal(size=(12, 1, 4, 17, 3)) / 3
    counts = [len(find_sided_labels({str(label): create_class(rng) for label in range(20)})) for _ in range(8)]
    assert np.mean(counts) < 1
