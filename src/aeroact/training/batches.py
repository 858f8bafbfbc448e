"""Random, augmented batches of training windows."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from aeroact.errors import AeroactError
from aeroact.params import CLEAN_VIEW, NO_ACTION, TrainParams
from aeroact.samples.sample_set import Sample, SampleSet
from aeroact.skeleton.poses import Array
from aeroact.training.augment import NO_MIRROR_CLASS, augment_windows, mirror_windows
from aeroact.training.distributed import DistributedContext
from aeroact.training.hard_negatives import HardNegatives
from aeroact.video.prefetch import prefetch_items

_MAX_DRAWS_PER_SAMPLE = 8
_MIN_BATCH_COUNT = 4
_PREFETCH_BATCH_COUNT = 4
_MAX_OVERHANG = 0.1  # the fraction of a window that may extend beyond its sample


def _compute_weight_factor(weights: Array, mask: Array, fraction: float) -> float:
    """Return the factor that scales `weights[mask]` to `fraction` of the total weight."""
    return float(fraction / (1 - fraction) * weights[~mask].sum() / weights[mask].sum())


class BatchLoader:
    """An iterable over one epoch of (windows, targets), which draws a sample about once per window that it contains.

    Each batch is sharded over the processes of `context`, so `train.batch_size` is the global batch size.
    A thread prepares the batches ahead, in order and within one epoch, so `rng_state` is exact between epochs.
    """

    def __init__(
        self,
        sample_set: SampleSet,
        labels: list[str],
        mirror_classes: Array,
        params: TrainParams,
        context: DistributedContext = DistributedContext(),
    ) -> None:
        if params.batch_size < 2 * (size := context.world_size):
            raise AeroactError(f"params.yaml: train.batch_size must be at least {2 * size} for {size} processes")
        self._sample_set, self._labels, self._mirror_classes = sample_set, labels, mirror_classes
        self._params, self._context = params, context
        self._order_rng = np.random.default_rng(params.seed)  # identical in all processes
        self._augment_rng = self._order_rng if size == 1 else np.random.default_rng([params.seed, context.rank + 1])
        views, plan = sample_set.get_views("train"), sample_set.plan
        self._samples = [sample for view in views for sample in sample_set.get_tracked_samples("train", view)]
        targets = np.array([labels.index(sample.label) for sample in self._samples])
        durations = np.array([sample.end - sample.start for sample in self._samples])
        draw_counts = np.round(durations / plan.window.seconds).clip(1, 1 if plan.is_whole else _MAX_DRAWS_PER_SAMPLE)
        # Square-root sampling oversamples rare classes, half-way to a uniform distribution.
        weights = draw_counts / np.sqrt(np.bincount(targets, draw_counts))[targets]
        is_no_action = np.array([sample.label == NO_ACTION for sample in self._samples])
        if is_no_action.any():  # a single class, but the most diverse
            weights[is_no_action] *= max(1, _compute_weight_factor(weights, is_no_action, params.no_action_share))
        is_clean = np.array([sample.view == CLEAN_VIEW for sample in self._samples])
        if not is_clean.all():
            weights[~is_clean] *= _compute_weight_factor(weights, ~is_clean, params.augment.view_share)
        self._weights, self._targets = weights, targets
        self.set_hard_negatives({})
        self._batch_count = max(_MIN_BATCH_COUNT, math.ceil(draw_counts[is_clean].sum() / params.batch_size))

    def __len__(self) -> int:
        return self._batch_count

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        indices = self._draw_indices(len(self) * self._params.batch_size).reshape(len(self), -1)
        shards = indices[:, self._context.rank :: self._context.world_size]
        return prefetch_items((self._create_batch(shard) for shard in shards), _PREFETCH_BATCH_COUNT)

    @property
    def rng_state(self) -> list[Any]:
        """The states of the order and augmentation generators."""
        return [rng.bit_generator.state for rng in (self._order_rng, self._augment_rng)]

    @rng_state.setter
    def rng_state(self, states: list[Any]) -> None:
        self._order_rng.bit_generator.state, self._augment_rng.bit_generator.state = states

    def set_hard_negatives(self, hard_negatives: HardNegatives) -> None:
        """Draw `train.hard_negative_fraction` of the windows from `hard_negatives`, which replace any previous ones."""
        self._samples[len(self._weights) :] = hard_negatives
        hard_targets = np.array([self._labels.index(sample.label) for sample in hard_negatives], int)
        self._targets = np.append(self._targets[: len(self._weights)], hard_targets)
        weights = np.append(self._weights, list(hard_negatives.values()))
        if (is_hard := np.arange(len(weights)) >= len(self._weights)).any():
            weights[is_hard] *= _compute_weight_factor(weights, is_hard, self._params.hard_negative_fraction)
        self._cumulative_probabilities = np.cumsum(weights) / weights.sum()

    def sample_batch(self, count: int) -> tuple[Array, Array]:
        """Return one unsharded batch of `count` windows and their targets."""
        return self._create_batch(self._draw_indices(count))

    def _draw_indices(self, count: int) -> Array:
        quantiles = (np.arange(count) + self._order_rng.random()) / count
        return self._order_rng.permutation(np.searchsorted(self._cumulative_probabilities, quantiles))

    def _create_batch(self, indices: Array) -> tuple[Array, Array]:
        sample_set, rng, targets = self._sample_set, self._augment_rng, self._targets[indices]
        windows = np.concatenate([self._draw_window(self._samples[index]) for index in indices])
        should_mirror = (self._mirror_classes[targets] != NO_MIRROR_CLASS) & (rng.random(len(indices)) < 0.5)
        windows[should_mirror] = mirror_windows(windows[should_mirror], sample_set.layout)
        targets[should_mirror] = self._mirror_classes[targets[should_mirror]]
        return sample_set.normalise_windows(augment_windows(windows, self._params.augment, rng)), targets

    def _draw_window(self, sample: Sample) -> Array:
        window, rng = self._sample_set.plan.window, self._augment_rng
        if self._sample_set.plan.is_whole:  # one timestamp from each of `window.frames` equal segments
            fractions = (np.arange(window.frames) + rng.random(window.frames)) / window.frames
            timestamps = sample.start + fractions * (sample.end - sample.start)
        else:
            seconds = window.seconds * (1 + self._params.augment.tempo * rng.uniform(-1, 1))
            earliest, latest = sorted([sample.start, sample.end - seconds])
            start = rng.uniform(earliest - _MAX_OVERHANG * seconds, latest + _MAX_OVERHANG * seconds)
            timestamps = np.linspace(start, start + seconds, window.frames)
        return self._sample_set.interpolate_keypoints(sample, timestamps[None])
