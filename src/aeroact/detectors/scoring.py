"""Matching detections to boxes, and the resulting metrics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aeroact.detectors.annotations import AnnotatedImage, Category
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses

_LENGTH_BOUNDS = 0, 16, 32, 64, 128, math.inf  # pixels
_MIN_IOU, _MIN_F1_RATIO = 0.5, 0.98


@dataclass(frozen=True, eq=False)
class ImageResult:
    """The boxes of the `people` in `image`, and the `detections` by descending score, all in pixels."""

    image: AnnotatedImage
    people: Array
    detections: Poses
    matches: Array  # for each detection, the row of `people` whose box contains its centre, or -1
    iou_matches: Array  # the same, for an IoU of at least 0.5

    def get_missed_boxes(self, min_score: float) -> Array:
        """Return the `people` that no detection of `min_score` matches."""
        return self.people[~np.isin(np.arange(len(self.people)), self.matches[self.detections.score >= min_score])]

    def get_false_detections(self, min_score: float) -> Poses:
        """Return the `detections` of `min_score` that match nobody."""
        return self.detections[(self.matches < 0) & (self.detections.score >= min_score)]


def match_detections(image: AnnotatedImage, image_boxes: Array, detections: Poses) -> ImageResult:
    """Match `detections` one to one to the people among `image_boxes`, the boxes of `image` in pixels.

    An unmatched detection in an ignored region is dropped.
    """
    people, detections = image_boxes[image.categories == Category.PERSON], detections[np.argsort(-detections.score)]
    iou, centres = boxes.compute_iou(detections.box, people), boxes.compute_centres(detections.box)[:, None]
    matches = _match_in_order(iou, boxes.contains_point(people, centres))
    is_ignored = boxes.contains_point(image_boxes[image.categories == Category.IGNORED], centres).any(-1)
    rows = (matches >= 0) | ~is_ignored
    return ImageResult(image, people, detections[rows], matches[rows], _match_in_order(iou, iou >= _MIN_IOU)[rows])


def _match_in_order(iou: Array, is_allowed: Array) -> Array:
    matches, is_free = np.full(len(iou), -1), np.ones(iou.shape[1], bool)
    for row in np.flatnonzero(is_allowed.any(-1)):
        if len(columns := np.flatnonzero(is_allowed[row] & is_free)):
            matches[row] = columns[iou[row, columns].argmax()]
            is_free[matches[row]] = False
    return matches


def compute_curve(results: Sequence[ImageResult], use_iou: bool = False) -> tuple[Array, Array, Array]:
    """Return the descending scores of all detections in `results`, and the precision and recall down to each."""
    scores = np.concatenate([result.detections.score for result in results])
    order = np.argsort(-scores, kind="stable")
    hit_counts = (np.concatenate([x.iou_matches if use_iou else x.matches for x in results])[order] >= 0).cumsum()
    person_count = max(sum(len(result.people) for result in results), 1)
    return scores[order], hit_counts / np.arange(1, len(order) + 1), hit_counts / person_count


def compute_average_precision(precision: Array, recall: Array) -> float:
    """Return the area under the curve of `recall` and interpolated `precision`."""
    return float(np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1])


def select_threshold(results: Sequence[ImageResult]) -> float | None:
    """Return the lowest score with nearly the best F1 in `results`, as a miss costs most, or None without a match."""
    scores, precision, recall = compute_curve(results)
    f1 = 2 * precision * recall / (precision + recall).clip(1e-9)
    if not f1.any():
        return None
    row = np.flatnonzero(f1 >= _MIN_F1_RATIO * f1.max())[-1]
    return float(scores[row] + np.append(scores, 0)[row + 1]) / 2


def compute_metrics(results: Sequence[ImageResult], min_score: float) -> dict[str, float]:
    """Return the metrics of `results`, which docs/detectors.md defines. Those that need a threshold use `min_score`."""
    lengths = boxes.compute_lengths(np.concatenate([result.people for result in results]))
    missed_lengths = boxes.compute_lengths(np.concatenate([x.get_missed_boxes(min_score) for x in results]))
    hit_count = len(lengths) - len(missed_lengths)
    false_count = sum(len(result.get_false_detections(min_score)) for result in results)
    _, precision, recall = compute_curve(results)
    metrics = {"image_count": len(results), "person_count": len(lengths), "false_per_image": false_count / len(results)}
    if not len(lengths):
        return metrics
    metrics |= {
        "ap": compute_average_precision(precision, recall),
        "ap50": compute_average_precision(*compute_curve(results, use_iou=True)[1:]),
        "recall": hit_count / len(lengths),
        "precision": hit_count / max(hit_count + false_count, 1),
        "recall_at_precision_80": float(recall[precision >= 0.8].max(initial=0)),
    }
    counts, missed_counts = (np.histogram(x, _LENGTH_BOUNDS)[0].tolist() for x in (lengths, missed_lengths))
    for (low, high), count, missed_count in zip(pairwise(_LENGTH_BOUNDS), counts, missed_counts, strict=True):
        if count:
            name = f"from_{low}px" if high == math.inf else f"{low}_to_{high}px"
            metrics |= {f"recall_{name}": 1 - missed_count / count, f"person_count_{name}": count}
    return metrics
