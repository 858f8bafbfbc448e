"""Which tracks to report. Clothes, curtains and waves can score like a person once, but not frame after frame."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from aeroact.params import PerceptionParams
from aeroact.perception.appearance import is_on_open_background
from aeroact.perception.compact_detector import CompactDetector
from aeroact.skeleton.poses import Array, Poses
from aeroact.video.frame_buffer import FrameBuffer

_CERTAIN_SCORE = 0.8  # a pose with this score confirms its track at once
_MEAN_FACTOR = 1.25  # of `min_score`, which a track's first score exceeds by selection
_TRIAL_SECONDS = 0.4
_MEAN_HORIZON_SECONDS = 1.0


@dataclass
class _Evidence:
    start_time: float
    last_seen_time: float
    is_confirmed: bool
    frame_count: int = 0
    mean_score: float = 0.0  # a frame without a detection counts as 0
    is_crew: bool = False
    crew_check_time: float = -math.inf


class TrackConfirmer:
    """Confirms a track once its mean score is well above `params.min_score` over at least `_TRIAL_SECONDS`.

    To the pose model a swimmer scores no higher than clutter does, so an object on an open background is confirmed at
    once. So is every track of a YOLO detector, which was trained for the scene. With a `compact_detector`, every
    track has a trial, which a glint does not outlast; a box needs only `min_score`; and a person who is on a boat by
    then stays unconfirmed until they leave it.
    """

    def __init__(self, params: PerceptionParams, compact_detector: CompactDetector | None = None) -> None:
        self._compact_detector = compact_detector
        self._params, self._min_mean_score = params, min(params.min_score * _MEAN_FACTOR, (1 + params.min_score) / 2)
        self._start_time = self._time = math.inf
        self._evidence: dict[int, _Evidence] = {}

    def filter_poses(self, poses: Poses, frame: FrameBuffer, time: float) -> Poses:
        """Return the confirmed `poses` of the frame at `time`; at first all of them, as the video may be a photo."""
        self._add_frame(poses, frame, time)
        return poses if time - self._start_time < _TRIAL_SECONDS else self._select_confirmed(poses)

    def filter_frames(self, frames: Iterable[tuple[Poses, FrameBuffer, float]]) -> Iterator[Poses]:
        """Yield the confirmed poses of each item of `frames`, once each of its tracks has had its trial."""
        waiting: deque[Poses] = deque()
        for poses, frame, time in frames:
            waiting.append(poses)
            self._add_frame(poses, frame, time)
            while waiting and not self._is_on_trial(waiting[0], time):
                yield self._select_confirmed(waiting.popleft())
        for evidence in self._evidence.values():
            evidence.is_confirmed |= evidence.mean_score >= self._min_mean_score and not evidence.is_crew
        yield from map(self._select_confirmed, waiting)

    def _add_frame(self, poses: Poses, frame: FrameBuffer, time: float) -> None:
        elapsed, self._start_time, self._time = max(time - self._time, 0), min(self._start_time, time), time
        rows = {track: row for row, track in enumerate(poses.track.tolist())}
        for track in rows:
            if track not in self._evidence:
                self._evidence[track] = _Evidence(time, time, self._is_trusted(frame, poses.box[rows[track]]))
            self._evidence[track].last_seen_time = time
        for track, evidence in list(self._evidence.items()):
            row = rows.get(track)
            if row is None and time - elapsed - evidence.last_seen_time > self._params.memory_seconds + _TRIAL_SECONDS:
                del self._evidence[track]
            elif not evidence.is_confirmed:
                score = 0.0 if row is None else float(poses.score[row])
                if row is not None and not poses.confidence[row].any():
                    score *= self._min_mean_score / self._params.min_score
                evidence.frame_count += 1
                rate = max(1 / evidence.frame_count, elapsed / (elapsed + _MEAN_HORIZON_SECONDS))
                evidence.mean_score += (score - evidence.mean_score) * rate
                is_certain = score >= _CERTAIN_SCORE and bool(poses.confidence[row].any())
                is_trial_over = time - evidence.start_time >= _TRIAL_SECONDS
                if is_certain or (is_trial_over and evidence.mean_score >= self._min_mean_score):
                    if self._compact_detector and row is not None and time >= evidence.crew_check_time + _TRIAL_SECONDS:
                        evidence.is_crew = not len(self._compact_detector.remove_crew(frame, poses[[row]]))
                        evidence.crew_check_time = time
                    evidence.is_confirmed = not evidence.is_crew

    def _is_trusted(self, frame: FrameBuffer, box: Array) -> bool:
        return not self._compact_detector and (bool(self._params.detector) or is_on_open_background(frame, box))

    def _is_on_trial(self, poses: Poses, time: float) -> bool:
        all_evidence = map(self._evidence.__getitem__, poses.track.tolist())
        return any(not x.is_confirmed and time - x.start_time < _TRIAL_SECONDS for x in all_evidence)

    def _select_confirmed(self, poses: Poses) -> Poses:
        rows = [row for row, track in enumerate(poses.track.tolist()) if self._evidence[track].is_confirmed]
        return poses if len(rows) == len(poses) else poses[rows]
