"""Merging one track's window predictions into stable segments."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from aeroact.params import NO_ACTION
from aeroact.recognition.bundle import RecognitionConfig
from aeroact.recognition.events import Box
from aeroact.skeleton.poses import Array
from aeroact.skeleton.windows import TIME_TOLERANCE

# Fractions of the score and familiarity thresholds that continue an action. With this hysteresis, a final pose that
# two actions have in common continues the action that led to it.
_HYSTERESIS_FACTORS = (0.4, 0.9)
_SIGHTING_SECONDS = 2.0  # longer than the transition between two actions


@dataclass(frozen=True)
class WindowPrediction:
    """The classifier's outputs for one window. They apply from `start` to `end`, the window's central interval."""

    track: int
    start: float
    end: float
    scores: Array
    familiarity: Array
    box: Box
    frame_time: float  # of the frame that completed the window
    detection_score: float  # 0 if the person was not detected in the interval


@dataclass
class Segment:
    """Consecutive predictions of one `label`. A sighting has no label: its predictions are all below threshold."""

    label: str | None
    start: float
    latest: WindowPrediction
    score_sum: float = 0.0
    prediction_count: int = 0
    confirmation_time: float | None = None
    event_id: int | None = None

    @property
    def score(self) -> float:
        """The mean score of the predictions, rounded as in an event."""
        return round(self.score_sum / self.prediction_count, 3)

    def add_prediction(self, prediction: WindowPrediction, score: float) -> None:
        """Extend the segment by `prediction`, and add `score` to its sum."""
        self.latest = prediction
        self.score_sum += score
        self.prediction_count += 1


class Debouncer:
    """Starts an action once consecutive windows agree on it, and bridges short gaps."""

    def __init__(self, config: RecognitionConfig) -> None:
        self._labels, self._thresholds, self._params = config.labels, config.thresholds, config.events
        self._fall_labels = config.window.min_descents.keys()
        self._min_action_count = math.ceil(config.events.min_seconds / config.window.stride - TIME_TOLERANCE)
        self._min_sighting_count = math.ceil(_SIGHTING_SECONDS / config.window.stride - TIME_TOLERANCE)
        self._prediction_count = self._no_action_count = 0
        self._is_classified = False
        self._latest: WindowPrediction | None = None
        self._action: Segment | None = None
        self._candidate: Segment | None = None
        self._sighting: Segment | None = None

    @property
    def open_segment(self) -> Segment | None:
        """The action or sighting that is confirmed and has not ended."""
        sighting = self._sighting
        return self._action or (sighting if sighting and sighting.confirmation_time is not None else None)

    def start_sighting(self, detection: WindowPrediction) -> None:
        """Confirm a sighting at a track's first `detection`. It lasts until the track is classified."""
        self._sighting = Segment(None, detection.start, detection, confirmation_time=detection.frame_time)
        self._sighting.add_prediction(detection, detection.detection_score)

    def update(self, prediction: WindowPrediction) -> Iterator[Segment]:
        """Yield the actions and sightings that end with `prediction`."""
        self._prediction_count, self._latest = self._prediction_count + 1, prediction
        label = self._select_label(prediction)
        if label == NO_ACTION and self._params.report_all:
            label = None
        self._no_action_count = self._no_action_count + 1 if label == NO_ACTION else 0
        yield from self._update_action(prediction, None if label == NO_ACTION else label)
        if self._action or self._no_action_count >= max(1, self._min_action_count):
            yield from self._end_sighting(self._action)
        elif prediction.detection_score:
            self._sighting = self._sighting or Segment(None, prediction.start, prediction)
            self._sighting.add_prediction(prediction, prediction.detection_score)
            if self._sighting.prediction_count == self._min_sighting_count and not self.open_segment:
                self._sighting.confirmation_time = prediction.frame_time

    def _end_sighting(self, action: Segment | None) -> Iterator[Segment]:
        """Yield the confirmed sighting of a track that is now classified, up to the start of `action`."""
        if (sighting := self._sighting) and sighting.confirmation_time is not None:
            end = action.start if action else sighting.latest.end
            yield replace(sighting, latest=replace(sighting.latest, end=end))
        self._sighting, self._is_classified = None, True

    def _update_action(self, prediction: WindowPrediction, label: str | None) -> Iterator[Segment]:
        score = float(self._thresholds.calibrate_scores(prediction.scores)[self._labels.index(label)]) if label else 0
        if label is None:
            self._candidate = None
        elif self._action and self._action.label == label:
            self._action.add_prediction(prediction, score)
            self._candidate = None
        else:
            if not (self._candidate and self._candidate.label == label):
                self._candidate = Segment(label, prediction.start, prediction)
            self._candidate.add_prediction(prediction, score)

        if self._action and prediction.end - self._action.latest.end > self._params.bridge_seconds + TIME_TOLERANCE:
            yield self._action
            self._action = None
        if self._candidate and self._candidate.prediction_count >= self._min_action_count:
            if self._action:
                yield self._action
            self._candidate.confirmation_time = prediction.frame_time
            self._action, self._candidate = self._candidate, None

    def finish(self, end_time: float, box: Box, repeat_seconds: float = 0) -> Iterator[Segment]:
        """Yield the open segment of a track that ends at `end_time` in `box`. An unclassified track is a sighting.

        `repeat_seconds` of the track were repeated frames, which do not count towards an action's minimum duration.
        """
        segment, candidate = self.open_segment, self._candidate
        if candidate:
            # A track with too few windows to confirm an action counts if all of them agree.
            is_unanimous = candidate.prediction_count == self._prediction_count
            is_long_enough = end_time - candidate.start - repeat_seconds >= self._params.min_seconds
            is_fall = candidate.label in self._fall_labels and not self._action  # a fall often ends its track
            if (is_unanimous and is_long_enough) or is_fall:
                yield from self._end_sighting(segment := candidate)
        if not segment and not (self._is_classified or self._no_action_count == self._prediction_count):
            segment = self._sighting
        if segment:
            if segment.latest is self._latest:
                segment.latest = replace(segment.latest, end=end_time, box=box)
            yield segment

    def _select_label(self, prediction: WindowPrediction) -> str | None:
        def is_accepted(index: int, score_factor: float, familiarity_factor: float) -> bool:
            is_familiar = prediction.familiarity[index] > familiarity_factor * self._thresholds.familiarity
            return bool(is_familiar and prediction.scores[index] > score_factor * self._thresholds.score)

        top_index = int(prediction.scores.argmax())
        if is_accepted(top_index, 1, 1):
            return self._labels[top_index]
        label = self._action.label if self._action else None
        return label if label and is_accepted(self._labels.index(label), *_HYSTERESIS_FACTORS) else None
