"""Similarity measures, duplicate removal and greedy assignment for poses."""

import numpy as np

from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses

MIN_AFFINITY = 0.15
# COCO's standard deviation of each joint's annotations, relative to the square root of the person's area.
_OKS_SIGMAS = np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89]) / 1000


def compute_oks(targets: Array, is_visible: Array, area: float, keypoints: Array) -> float:
    """Return COCO's OKS of `keypoints` [17, 2] to the `is_visible` `targets` of a person of `area`. NaN scores 0."""
    similarity = np.exp(-np.square(keypoints - targets).sum(-1) / (2 * area * np.square(2 * _OKS_SIGMAS)))
    return float(np.nan_to_num(similarity)[is_visible].mean())


def _compute_keypoint_similarity(poses_a: Poses, poses_b: Poses, sigma: float) -> Array:
    """Return the confidence-weighted pairwise similarity [N, M], from 0 to 1. `sigma` is in body lengths."""
    squared_distance = np.square(poses_a.keypoints[:, None] - poses_b.keypoints).sum(-1)  # [N, M, joints]
    length = np.minimum(boxes.compute_lengths(poses_a.box)[:, None], boxes.compute_lengths(poses_b.box)).clip(1)
    weight = poses_a.confidence[:, None] * poses_b.confidence
    similarity = np.exp(-squared_distance / (2 * np.square(sigma * length))[..., None])
    return (similarity * weight).sum(-1) / weight.sum(-1).clip(1e-6)


def is_same_person(poses_a: Poses, poses_b: Poses) -> Array:
    """Return a mask [N, M] of the duplicate pairs in `poses_a` and `poses_b`, detected in any regions of one frame."""
    min_area = np.minimum(boxes.compute_areas(poses_a.box)[:, None], boxes.compute_areas(poses_b.box))
    is_nested = boxes.compute_intersections(poses_a.box, poses_b.box) > 0.5 * min_area
    is_box_only = np.outer(poses_a.confidence.sum(-1), poses_b.confidence.sum(-1)) == 0
    is_similar = _compute_keypoint_similarity(poses_a, poses_b, 0.07) > 0.5
    return (boxes.compute_iou(poses_a.box, poses_b.box) > 0.7) | is_nested & (is_box_only | is_similar)


def remove_duplicates(poses: Poses, priority: Array) -> Poses:
    """Return `poses` in descending `priority`, with only the first pose of each person."""
    if len(poses) < 2:
        return poses
    poses = poses[np.argsort(-priority, kind="stable")]
    return poses[suppress_greedily(is_same_person(poses, poses))]


def suppress_greedily(is_duplicate: Array) -> Array:
    """Return a mask of the rows that no earlier, kept row suppresses, given the pairwise `is_duplicate` [N, N]."""
    is_kept = np.ones(len(is_duplicate), bool)
    for row, duplicates in enumerate(np.triu(is_duplicate, 1)):
        if is_kept[row]:
            is_kept &= ~duplicates
    return is_kept


def compute_affinity(predictions: Poses, detections: Poses) -> Array:
    """Return the pairwise affinity [N, M], from 0 to 1, of `predictions` and `detections` by box and keypoints."""
    # Expanded boxes still overlap after abrupt camera motion.
    iou = boxes.compute_iou(boxes.expand_boxes(predictions.box, 0.15), boxes.expand_boxes(detections.box, 0.15))
    return iou * (0.6 + 0.4 * _compute_keypoint_similarity(predictions, detections, 0.15))


def match_greedily(affinities: Array, minimum: float) -> dict[int, int]:
    """Return a one-to-one map from row to column of `affinities`, in descending affinity down to `minimum`."""
    rows, columns = np.nonzero(affinities >= minimum)
    pairs: dict[int, int] = {}
    for index in np.argsort(-affinities[rows, columns], kind="stable"):
        if rows[index] not in pairs and columns[index] not in pairs.values():
            pairs[int(rows[index])] = int(columns[index])
    return pairs
