"""Hard-negative mining: the few windows of `no_action` that a classifier takes for an action."""

from dataclasses import replace
from itertools import batched

import numpy as np

from aeroact.models.classifier import ActionClassifier
from aeroact.params import NO_ACTION
from aeroact.samples.sample_set import Sample, SampleSet
from aeroact.skeleton.windows import is_readable

type HardNegatives = dict[Sample, float]  # a sample of one window, and the highest probability of an action in it

_MIN_PROBABILITY = 0.15
_STRIDE_FRACTION = 0.5  # of the window length
_CHUNK_SIZE = 64  # samples whose windows are classified together


def find_hard_negatives(model: ActionClassifier, sample_set: SampleSet) -> HardNegatives:
    """Return the hard negatives of `model` in the training clips of `sample_set` that are `no_action` as a whole.

    Timed samples are omitted, as their hardest windows are those that overlap a neighbouring action.
    """
    plan, is_action = sample_set.plan, np.array(model.config.labels) != NO_ACTION
    step = max(1, round(_STRIDE_FRACTION * plan.window.seconds / plan.window.stride))
    samples = [x for x in sample_set.get_tracked_samples("train") if x.label == NO_ACTION and not x.is_timed]
    hard_negatives: HardNegatives = {}
    for chunk in batched(samples, _CHUNK_SIZE, strict=False):
        timestamps = [plan.compute_timestamps(sample)[::step] for sample in chunk]
        raw_windows = list(map(sample_set.interpolate_keypoints, chunk, timestamps, strict=True))
        windows = sample_set.normalise_windows(np.concatenate(raw_windows))
        probabilities = model.predict(windows)[0][:, is_action].max(-1) * is_readable(windows)
        intervals = [(sample, x[0], x[-1]) for sample, rows in zip(chunk, timestamps, strict=True) for x in rows]
        for index in np.flatnonzero(probabilities > _MIN_PROBABILITY):
            sample, start, end = intervals[index]
            hard_negatives[replace(sample, start=start, end=end)] = float(probabilities[index])
    return hard_negatives
