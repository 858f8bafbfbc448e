"""The training targets of a patch, and the loss."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from aeroact.detectors.annotations import Category
from aeroact.detectors.network import SCORE_CHANNEL_COUNT
from aeroact.perception.compact_detector import STRIDE
from aeroact.skeleton.poses import Array

# In input pixels. Objects of other lengths are neither positive nor negative: another scale detects them.
_LENGTH_RANGES = {Category.PERSON: (9, 104), Category.BOAT: (16, 120)}
_SIGMA, _MIN_SIGMA_CELLS = 0.2, 0.5  # of a box's side
_PLATEAU = 1.25  # the Gaussian is scaled by this and clipped, as a large object's centre is uncertain
_MAX_OBJECT_MASS = 4.0  # the sum of an object's weighted targets, so that large objects do not dominate
_MIN_BOX_TARGET = 0.3
_BOX_LOSS_WEIGHT = 0.4
_BACKGROUND_WEIGHT = 3.0  # people are a hundred times more frequent in patches than in flights


def create_targets(boxes: Array, categories: Array, side: int) -> Array:
    """Return the targets [9, rows, columns] for `boxes` of `categories` in a patch of `side` pixels.

    The channels are the six of the network, the loss weights of the two scores, and the loss weight of the box.
    """
    cell_count = side // STRIDE
    targets, centres = np.zeros((9, cell_count, cell_count), np.float32), np.arange(cell_count) + 0.5
    scores, box_targets, score_weights, box_weights = targets[:2], targets[2:6], targets[6:8], targets[8]
    score_weights[:] = 1
    for (left, top, right, bottom), category in zip((boxes / STRIDE).tolist(), categories.tolist(), strict=True):
        if category == Category.OTHER or min(right, bottom) <= 0 or max(left, top) >= cell_count:
            continue
        x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        min_length, max_length = _LENGTH_RANGES.get(category, (0, 0))
        if not (min_length <= max(width, height) * STRIDE <= max_length and 0 <= min(x, y) <= max(x, y) < cell_count):
            rows, columns = slice(max(int(top), 0), math.ceil(bottom)), slice(max(int(left), 0), math.ceil(right))
            index = (slice(None) if category == Category.IGNORED else category), rows, columns
            score_weights[index] *= scores[index] > 0
            continue
        sigma_x, sigma_y = (max(_SIGMA * length, _MIN_SIGMA_CELLS) for length in (width, height))
        heat = np.outer(np.exp(-0.5 * ((centres - y) / sigma_y) ** 2), np.exp(-0.5 * ((centres - x) / sigma_x) ** 2))
        heat = np.minimum(heat * (_PLATEAU / heat.max()), 1)
        box_rows, box_columns = ((heat > _MIN_BOX_TARGET) & (heat > scores.max(0))).nonzero()
        box_targets[:2, box_rows, box_columns] = x - centres[box_columns], y - centres[box_rows]
        box_targets[2:, box_rows, box_columns] = np.log([[width], [height]])
        box_weights[box_rows, box_columns] = 1 / max(len(box_rows), 1)
        score_weights[category][(heat > 0.03) & (heat > scores[category])] = min(_MAX_OBJECT_MASS / heat.sum(), 1)
        np.maximum(scores[category], heat, out=scores[category])
    return targets


def find_background_cells(targets: Array) -> Array:
    """Return a mask of the cells of `targets` that certainly show no person."""
    return np.asarray((targets[Category.PERSON] < 0.001) & (targets[6 + Category.PERSON] == 1))


def compute_loss(maps: Tensor, targets: Tensor) -> Tensor:
    """Return the loss per patch of the network's `maps`: quality focal loss (Li et al. 2020), and L1 on the boxes."""
    logits, offsets, log_sizes = maps.split([SCORE_CHANNEL_COUNT, 2, 2], 1)
    scores, target_offsets, target_log_sizes, score_weights, box_weights = targets.split(2, 1)
    entropy = F.binary_cross_entropy_with_logits(logits, scores, reduction="none")
    score_weights = score_weights * torch.where(scores < 0.03, _BACKGROUND_WEIGHT, 1)
    score_loss = (entropy * (logits.sigmoid() - scores).square() * score_weights).sum()
    box_errors = (
        2 * (offsets - target_offsets).abs() * torch.exp(-target_log_sizes) + (log_sizes - target_log_sizes).abs()
    )
    return (score_loss + _BOX_LOSS_WEIGHT * (box_errors * box_weights).sum()) / len(maps)
