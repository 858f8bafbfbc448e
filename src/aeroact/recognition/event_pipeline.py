"""From tracked poses, frame by frame, to events."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from aeroact.engines.engine import Engine
from aeroact.errors import AeroactError
from aeroact.params import NO_ACTION, EventParams
from aeroact.recognition.bundle import CLASSIFIER_FILE, Bundle, Classifier, RecognitionConfig, Thresholds
from aeroact.recognition.debouncer import Segment, WindowPrediction
from aeroact.recognition.events import Box, Event, Notice, TrackStatus
from aeroact.recognition.marshalling import MarshallerChoice, MarshallerFilter
from aeroact.recognition.track_buffer import TrackBuffer
from aeroact.skeleton import windows
from aeroact.skeleton.descent import compute_descents
from aeroact.skeleton.layouts import Layout
from aeroact.skeleton.poses import Array, Poses, Tracks

_TRACK_TIMEOUT_SECONDS = 2.0
_MAX_FROZEN_FRACTION = 0.25  # of a window; that part is padded with one pose, which resembles a static action
_UPDATE_SECONDS = 1.0
_DESCENT_ODDS = 2  # for a fall, as a classifier that has seen few falls underestimates new ones


def require_layout(bundle: Bundle, layout: Layout, source: object) -> None:
    """Raise `AeroactError` unless `bundle` reads the `layout` that `source` provides."""
    expected = bundle.metadata.layout
    if (layout.joints, layout.dimensions) != (expected.joints, expected.dimensions):
        raise AeroactError(f"{source}: gives {layout.name} skeletons, but {bundle.directory} reads {expected.name}")


def create_sighting_config(layout: Layout) -> RecognitionConfig:
    """Return the configuration of a pipeline without a classifier, for skeletons of `layout`."""
    window = windows.WindowConfig(seconds=0.2, frames=1, stride=0.2, min_confidence=0)
    thresholds = Thresholds(score=1, familiarity=1)
    return RecognitionConfig(
        labels=[NO_ACTION], layout=layout, window=window, thresholds=thresholds, events=EventParams()
    )


def _round_boxes(poses: Poses) -> list[Box]:
    return [(round(x1, 1), round(y1, 1), round(x2, 1), round(y2, 1)) for x1, y1, x2, y2 in poses.box.tolist()]


class EventPipeline:
    """Slides a window along each track, classifies it and debounces the predictions, in constant memory.

    Without a `classifier`, each track is one sighting. With `announce`, an event is also returned when it starts, with
    the same id and no end; a new track is a sighting until it is classified; and an open sighting is returned again
    each second. With `marshaller`, only that person's actions are returned, and new tracks are not announced.
    """

    def __init__(
        self,
        config: RecognitionConfig,
        classifier: Classifier | None,
        announce: bool = False,
        marshaller: MarshallerChoice | None = None,
    ) -> None:
        self.config, self._classifier, self._announce = config, classifier, announce
        self.marshaller_filter = None if marshaller is None else MarshallerFilter(config, marshaller)
        self.on_prediction: Callable[[WindowPrediction], None] = lambda _: None
        self.on_interruption: Callable[[TrackBuffer, bool], None] = lambda _buffer, _is_freeze: None
        self.should_update_actions = False
        """Whether `announce` also repeats open actions. By default it does not, as a repeat resembles a new command."""
        self._announcements: dict[int, tuple[Event, float]] = {}  # by track: its latest, and when it was returned
        self._buffers: dict[int, TrackBuffer] = {}
        self._event_ids = itertools.count(1)
        self._clip = ""

    @staticmethod
    def from_bundle(
        bundle: Bundle, announce: bool = False, marshaller: MarshallerChoice | None = None
    ) -> "EventPipeline":
        """Return a pipeline that runs the classifier of `bundle`, with the options `announce` and `marshaller`."""
        return EventPipeline(bundle.metadata, Engine(bundle.get_verified_path(CLASSIFIER_FILE)), announce, marshaller)

    def start_clip(self, clip: str) -> None:
        """Start a clip whose events carry the name `clip`."""
        self._clip = clip
        if self.marshaller_filter:
            self.marshaller_filter.start_clip(clip)

    def update(self, poses: Poses, time: float) -> list[Event | Notice]:
        """Add the `poses` of the frame at `time`, and return the resulting events and notices."""
        results = self._update_marshaller(poses, time)
        self._announcements |= {x.track: (x, time) for x in results if isinstance(x, Event) and x.end is None}
        if self._announce:
            return [*results, *self._repeat_announcements(time)]
        return [x for x in results if isinstance(x, Notice) or x.end is not None]

    def create_photo_sightings(self, poses: Poses) -> list[Event]:
        """Return one sighting for each of the `poses` in a photo."""
        return [
            Event(next(self._event_ids), self._clip, track, None, 0.0, 0.0, round(score, 3), box, 0.0)
            for track, score, box in zip(poses.track.tolist(), poses.score.tolist(), _round_boxes(poses), strict=True)
        ]

    def _update_marshaller(self, poses: Poses, time: float) -> list[Event | Notice]:
        """Update the tracks, and return the results that marshalling mode accepts."""
        if not (marshaller := self.marshaller_filter):
            return [*self._update_tracks(poses, time)]
        lost_track = marshaller.find_lost_track(time)
        results = [] if lost_track is None else marshaller.release_lock(self._close_track(lost_track))
        events = self._update_tracks(poses, time)
        results += marshaller.update(
            poses, events, {track for track, x in self._buffers.items() if x.has_pending_repeats}
        )
        return results

    def _repeat_announcements(self, time: float) -> Iterator[Event]:
        """Yield the due updates of the open events whose tracks are in the frame at `time`."""
        for track, (event, previous_time) in self._announcements.items():
            buffer = self._buffers[track]
            segment = buffer.debouncer.open_segment
            is_due = buffer.latest_time - previous_time >= _UPDATE_SECONDS - windows.TIME_TOLERANCE
            if is_due and segment and self._is_announced(segment) and (self.should_update_actions or not event.label):
                event = replace(event, score=segment.score, box=buffer.box, update=(event.update or 0) + 1)
                self._announcements[track] = event, time
                yield event

    def _is_announced(self, segment: Segment) -> bool:
        announcement = self._announcements.get(segment.latest.track)
        return announcement is not None and announcement[0].id == segment.event_id

    def finish(self) -> list[Event | Notice]:
        """Close all tracks, and return the events that were open."""
        events = [event for track in list(self._buffers) for event in self._close_track(track)]
        return self.marshaller_filter.finish(events) if self.marshaller_filter else [*events]

    def replay_clip(self, clip: str, rows: Tracks) -> Iterator[Event | Notice]:
        """Yield the events and notices of `clip` from its stored `rows`."""
        return self.replay_frames(clip, rows.split_by_frame())

    def replay_frames(self, clip: str, frames: Iterable[Tracks]) -> Iterator[Event | Notice]:
        """Yield the events and notices of `clip` from `frames`, the stored rows of one frame at a time."""
        self.start_clip(clip)
        for poses in frames:
            yield from self.update(poses, float(poses.time[0]))
        yield from self.finish()

    def get_status(self, track: int) -> TrackStatus:
        """Return the current action of `track`, and whether marshalling mode ignores it."""
        if not (buffer := self._buffers.get(track)):  # in a photo
            return TrackStatus(track, "sighting")
        segment = buffer.debouncer.open_segment
        is_dropped = segment is not None and not self._is_announced(segment)
        is_ignored = self.marshaller_filter is not None and (track != self.marshaller_filter.locked_track or is_dropped)
        action, score = (segment.label or "sighting", segment.score) if segment else (None, None)
        return TrackStatus(track, action, score, is_ignored)

    def _update_tracks(self, poses: Poses, time: float) -> list[Event]:
        expired = [track for track, x in self._buffers.items() if time - x.latest_time > _TRACK_TIMEOUT_SECONDS]
        events = [event for track in expired for event in self._close_track(track)]
        keypoints = windows.compute_input_keypoints(poses, self.config.window.min_confidence, self.config.window.travel)
        columns = poses.track.tolist(), _round_boxes(poses), poses.score.tolist(), keypoints
        for row, (track, box, score, points) in enumerate(zip(*columns, strict=True)):
            if track not in self._buffers:
                self._start_track(track, time, box, score)
            elif self._buffers[track].is_freeze(points, box):
                events += self._discard_frozen_poses(self._buffers[track])
            buffer = self._buffers[track]
            buffer.add_row(time, points, box, score, poses.keypoints[row].tobytes() + poses.confidence[row].tobytes())
            if not buffer.has_pending_repeats:
                events += map(self._create_event, self._classify_new_windows(buffer))
            segment = buffer.debouncer.open_segment
            if (self._announce or self.marshaller_filter) and segment and segment.event_id is None:
                events.append(replace(self._create_event(segment), end=None))
        return events

    def _start_track(self, track: int, time: float, box: Box, score: float) -> None:
        self._buffers[track] = buffer = TrackBuffer(track, time, self.config)
        if (self._announce and not self.marshaller_filter) or not self._classifier:
            zeros = np.zeros(len(self.config.labels))
            buffer.debouncer.start_sighting(WindowPrediction(track, time, time, zeros, zeros, box, time, score))

    def _discard_frozen_poses(self, buffer: TrackBuffer) -> list[Event]:
        """End the open action of `buffer` when its freeze began, and return it. The track continues without poses."""
        self.on_interruption(buffer, True)
        buffer.start_freeze()
        if not ((segment := buffer.debouncer.open_segment) and segment.label):
            return []
        self._buffers[buffer.track] = buffer.create_successor(self.config)
        return list(map(self._create_event, buffer.debouncer.finish(buffer.change_time, buffer.box)))

    def _close_track(self, track: int) -> list[Event]:
        if (buffer := self._buffers.get(track)) is None:
            return []
        events = self._discard_frozen_poses(buffer) if buffer.has_long_repeats else []  # no row can show a held pose
        buffer = self._buffers.pop(track)
        self._announcements.pop(track, None)
        buffer.discard_pending_repeats()
        segments = list(self._classify_new_windows(buffer))  # those that waited for the repeats to end
        if not buffer.window_count:
            window_start = float(self.config.window.compute_start_times(buffer.start_time, buffer.times[-1])[0])
            segments += self._classify_window(buffer, window_start, buffer.start_time, buffer.times[-1])
        self.on_interruption(buffer, False)
        segments += buffer.debouncer.finish(buffer.latest_time, buffer.box, buffer.repeat_seconds)
        return [*events, *map(self._create_event, segments)]

    def _classify_new_windows(self, buffer: TrackBuffer) -> Iterator[Segment]:
        window = self.config.window
        latest_start = buffer.times[-1] - window.seconds + windows.TIME_TOLERANCE
        while (window_start := buffer.start_time + buffer.window_count * window.stride) <= latest_start:
            centre = window_start + window.seconds / 2
            start = centre - window.stride / 2 if buffer.window_count else buffer.start_time
            yield from self._classify_window(buffer, window_start, start, centre + window.stride / 2)
            buffer.window_count += 1
            buffer.discard_rows_before(window_start)

    def _classify_window(self, buffer: TrackBuffer, window_start: float, start: float, end: float) -> list[Segment]:
        """Classify the window at `window_start` for the interval `start` to `end`; return the segments that end."""
        times, timestamps = np.array(buffer.times), self.config.window.compute_timestamps(np.array([window_start]))
        [scores], [familiarity] = self._run_classifier(buffer, times, timestamps)
        is_detected = np.abs(times - (start + end) / 2).min() <= max(windows.MAX_GAP_SECONDS, end - start) / 2
        score = buffer.detection_score * float(is_detected)
        start, end = map(buffer.convert_to_video_time, (start, end))
        frame_time = buffer.latest_time
        prediction = WindowPrediction(buffer.track, start, end, scores, familiarity, buffer.box, frame_time, score)
        self.on_prediction(prediction)
        return list(buffer.debouncer.update(prediction))

    def _run_classifier(self, buffer: TrackBuffer, times: Array, timestamps: Array) -> tuple[Array, ...]:
        """Return the outputs for the window at `timestamps` in the rows at `times`, or zeros if it is unreadable."""
        if self._classifier and np.mean(timestamps <= buffer.freeze_end) <= _MAX_FROZEN_FRACTION:
            points = windows.resample_keypoints(times, np.array(buffer.keypoints), timestamps)
            window = self.config.window
            batch = windows.normalise_windows(points, self.config.layout, window.travel, window.upright)
            if windows.is_readable(batch)[0]:
                outputs = self._classifier(batch)
                return self._apply_descent(points, *outputs) if window.min_descents else outputs
        return (np.zeros((1, len(self.config.labels)), np.float32),) * 2

    def _apply_descent(self, points: Array, scores: Array, familiarity: Array) -> tuple[Array, Array]:
        """Return `scores` and `familiarity` with the evidence of the trunk's descent in the raw window `points`.

        Falls vary too much for a few prototypes, so their familiarity is whether the trunk descends.
        """
        [descent] = compute_descents(points, self.config.layout)
        min_descents = np.array([self.config.window.min_descents.get(label, np.inf) for label in self.config.labels])
        has_descent = descent >= min_descents
        scores = np.where(has_descent, _DESCENT_ODDS * scores, scores)
        return scores / scores.sum(), np.where(np.isfinite(min_descents), has_descent, familiarity)

    def _create_event(self, segment: Segment) -> Event:
        segment.event_id = segment.event_id or next(self._event_ids)
        return Event(
            id=segment.event_id,
            clip=self._clip,
            track=segment.latest.track,
            label=segment.label,
            start=round(segment.start, 3),
            end=round(segment.latest.end, 3),
            score=segment.score,
            box=segment.latest.box,
            announced=round(segment.latest.end if segment.confirmation_time is None else segment.confirmation_time, 3),
        )
