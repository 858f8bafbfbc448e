"""Evidence that a side matters: two classes that mirroring would turn into each other.

That all samples of a class use one side is no such evidence, as a few falls can all go one way.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import bdtrc

from aeroact.params import NO_ACTION
from aeroact.skeleton.poses import Array

type WindowPair = tuple[Array, Array]  # the normalised windows of one sample, and their mirror images
type _Descriptors = dict[str, list[Array]]  # by label, [2, windows, features] for each `WindowPair`

_MAX_DISTANCE_RATIO, _MAX_SPREAD_RATIO = 0.8, 1.2
_MIN_ANTISYMMETRIC_ACCURACY, _MAX_SYMMETRIC_ACCURACY = 0.9, 0.7
_MIN_SAMPLE_COUNT = 4  # per class, for those accuracies
_MAX_P_VALUE = 0.1  # of the antisymmetric accuracy, with the Bonferroni correction for the number of pairs
_RIDGE_PENALTY = _SCALE_SHRINKAGE = 0.3


def find_sided_labels(window_pairs: dict[str, list[WindowPair]]) -> set[str]:
    """Return the labels in `window_pairs` that differ from another label mainly by their side."""
    descriptors = {
        label: [np.stack(list(map(_describe_motion, pair))) for pair in pairs] for label, pairs in window_pairs.items()
    }
    return set().union(*_find_mirror_neighbours(descriptors), *_find_side_only_pairs(descriptors))


def _describe_motion(windows: Array) -> Array:
    """Return each joint's mean, standard deviation, displacement and angular momentum in each of `windows`."""
    position = windows[..., :-1]
    offset, velocity = (position - position.mean(1, keepdims=True))[:, 1:], np.diff(position, axis=1)
    angular_momentum = offset[..., 0] * velocity[..., 1] - offset[..., 1] * velocity[..., 0]
    statistics = [position.mean(1), position.std(1), velocity.sum(1), angular_momentum.sum(1)]
    return np.concatenate([statistic.reshape(len(windows), -1) for statistic in statistics], axis=1)


def _find_mirror_neighbours(descriptors: _Descriptors) -> Iterator[tuple[str, str]]:
    """Yield each action with any other class, `no_action` included, that contains most of its mirror images.

    A mirror image must be nearer to that class than its original is, and than it is to its own class. It must also be
    about as near as the action's samples are to each other. One sample per class is enough.
    """

    def measure_distance(windows: Array, samples: list[Array]) -> float:
        return cdist(windows, np.concatenate([x[0] for x in samples])).min(1).mean() if samples else np.inf

    for label, samples in descriptors.items():
        if label == NO_ACTION:
            continue
        spread = np.median([measure_distance(x[0], samples[:i] + samples[i + 1 :]) for i, x in enumerate(samples)])
        own_distances = [measure_distance(mirrored, samples) for _, mirrored in samples]
        for other_label, others in descriptors.items():
            original, mirrored = np.transpose([[measure_distance(x, others) for x in pair] for pair in samples])
            limits = np.minimum(_MAX_DISTANCE_RATIO * np.minimum(original, own_distances), _MAX_SPREAD_RATIO * spread)
            if np.mean(mirrored < limits) >= 0.5:
                yield label, other_label


def _find_side_only_pairs(descriptors: _Descriptors) -> Iterator[tuple[str, str]]:
    """Yield the pairs of actions that only the antisymmetric part of their descriptors separates.

    This finds differences that are smaller than those between viewpoints, such as which forearm beckons.
    Among many pairs of a few samples, some separate by chance. So the accuracy must be significant, unless one class
    of the pair is the nearest to the other.
    """
    means = {
        label: np.array([pair.mean(1) for pair in samples])
        for label, samples in descriptors.items()
        if label != NO_ACTION and len(samples) >= _MIN_SAMPLE_COUNT
    }
    pairs = list(combinations(means, 2))
    nearest_pairs = _find_nearest_pairs({label: x.sum(1) for label, x in means.items()}) if pairs else []
    for first, second in pairs:
        original, mirrored = np.concatenate([means[first], means[second]]).swapaxes(0, 1)
        targets = np.repeat([1, -1], [len(means[first]), len(means[second])])
        if _compute_leave_one_out_accuracy(original + mirrored, targets) > _MAX_SYMMETRIC_ACCURACY:
            continue
        accuracy = _compute_leave_one_out_accuracy(original - mirrored, targets)
        p_value = len(pairs) * bdtrc(round(accuracy * len(targets)) - 1, len(targets), 0.5)
        if accuracy >= _MIN_ANTISYMMETRIC_ACCURACY and (p_value < _MAX_P_VALUE or {first, second} in nearest_pairs):
            yield first, second


def _find_nearest_pairs(features: dict[str, Array]) -> list[set[str]]:
    """Return each label of `features` [samples, features] with the other label whose centroid is the nearest."""
    labels, scale = list(features), _compute_scale(np.concatenate(list(features.values())))
    centroids = [x.mean(0) / scale for x in features.values()]
    distances = cdist(centroids, centroids)
    np.fill_diagonal(distances, np.inf)
    return [{label, labels[index]} for label, index in zip(labels, distances.argmin(1), strict=True)]


def _compute_scale(features: Array) -> Array:
    """Return the standard deviation of each column of `features`, shrunk towards their mean."""
    deviations = features.std(0)
    return deviations + _SCALE_SHRINKAGE * deviations.mean() + 1e-9


def _compute_leave_one_out_accuracy(features: Array, targets: Array) -> float:
    """Return that of a ridge classifier of `features` for `targets` of ±1, in closed form."""
    features = (features - features.mean(0)) / _compute_scale(features)
    kernel = features @ features.T / np.square(features).sum(1).mean().clip(1e-9) + 1  # the constant is the intercept
    inverse = np.linalg.inv(kernel + _RIDGE_PENALTY * np.eye(len(kernel)))
    return float(np.mean((targets - inverse @ targets / inverse.diagonal()) * targets > 0))
