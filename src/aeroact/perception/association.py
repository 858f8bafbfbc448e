"""Association: matching detections to tracks, and creating and expiring tracks. It needs no model and no frame."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from aeroact.errors import AeroactError
from aeroact.params import PerceptionParams
from aeroact.perception.appearance import compute_appearance_similarity
from aeroact.perception.camera_motion import NO_MOTION, transform_poses
from aeroact.perception.matching import MIN_AFFINITY, compute_affinity, is_same_person, match_greedily
from aeroact.perception.posture import is_standing
from aeroact.perception.track_state import TrackState
from aeroact.perception.yolo import NO_POSES
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses, concatenate_poses

_APPEARANCE_INTERVAL_SECONDS = 0.2
_EXIT_TIMEOUT_SECONDS = 0.3
_RETRY_SECONDS = 0.5
_APPEARANCE_FLOOR = 0.1  # the factor of an affinity between entirely different colours
_OCCLUDED_FRACTION = 0.2  # of a box
_STRONG_SCORE = 0.65
_SCORE_DROP, _MAX_MEAN_SCORE = 0.7, 0.7  # a match is doubtful below this fraction of its track's capped mean score
_REPLACEMENT_PENALTY = 0.45
_MAX_WEAK_GROWTH, _MAX_FALL_GROWTH = 1.5, 3  # ratios of body lengths


class TrackAssociator:
    """The tracks of one video. For each frame, call `begin_frame`, then any matching methods, then `end_frame`."""

    def __init__(self, params: PerceptionParams) -> None:
        self.tracks: list[TrackState] = []
        self._params, self._next_track_id = params, 1
        self._matches: dict[TrackState, Poses] = {}
        self._frame_size = 0, 0
        self.time, self.poses = -math.inf, NO_POSES
        """The time of the latest frame, and the result of the latest `end_frame`."""

    @property
    def unmatched_tracks(self) -> list[TrackState]:
        """The tracks that no detection of the current frame has been matched to."""
        return [track for track in self.tracks if track not in self._matches]

    @property
    def matched_poses(self) -> Poses:
        """The detections of the current frame that have been matched to a track."""
        return self.get_other_matches(())

    def clear_tracks(self) -> None:
        """End all tracks. Their ids are not reused."""
        self.tracks, self.poses = [], NO_POSES

    def check_time(self, time: float) -> None:
        """Raise `AeroactError` unless `time` is after that of the latest frame."""
        if not time > self.time:
            raise AeroactError(f"time must increase from frame to frame, but {time} follows {self.time}")

    def predict_poses(self, time: float, motion: Array) -> Poses:
        """Return the poses of the tracks that are not lost, predicted for `time` and after the camera `motion`."""
        poses = [track.predict_pose(time) for track in self.tracks if not track.is_lost]
        return transform_poses(motion, concatenate_poses([NO_POSES, *poses]))

    def begin_frame(
        self,
        time: float,
        size: tuple[int, int],
        compute_descriptor: Callable[[Array], Array],
        motion: Array = NO_MOTION,
    ) -> None:
        """Advance to the frame of `size` at `time` seconds: remove the expired tracks, and apply the camera `motion`.

        `compute_descriptor` maps a box to its appearance descriptor [bands, 3]. It is called only when one is needed.
        """
        self.check_time(time)
        self._frame_size = size
        self.tracks = [track for track in self.tracks if not self._is_expired(track)]
        self.time, self._compute_descriptor, self._matches = time, compute_descriptor, {}
        if motion is not NO_MOTION:
            for track in self.tracks:
                track.apply_camera_motion(motion)

    def match_detections(self, detections: Poses, tracks: list[TrackState], minimum: float = MIN_AFFINITY) -> Poses:
        """Match `detections` to `tracks` at an affinity of at least `minimum`, and return the unmatched detections."""
        if not (tracks and len(detections)):
            return detections
        predictions = concatenate_poses([track.predict_pose(self.time) for track in tracks])
        affinities = compute_affinity(predictions, detections)
        is_ambiguous = (affinities >= minimum).sum() > min(affinities.shape)
        if is_ambiguous or any(track.is_lost for track in tracks):
            descriptors = np.array([self._compute_descriptor(box) for box in detections.box])
            similarity = compute_appearance_similarity(np.array([track.descriptor for track in tracks]), descriptors)
            affinities = affinities * (_APPEARANCE_FLOOR + (1 - _APPEARANCE_FLOOR) * similarity)
        if (is_weak := detections.score < self._params.min_score).any():  # a crop of such a box would grow it further
            max_lengths = _MAX_WEAK_GROWTH * boxes.compute_lengths(np.array([track.confident_box for track in tracks]))
            affinities = affinities * ~(is_weak & (boxes.compute_lengths(detections.box) > max_lengths[:, None]))
        return self._assign_detections(detections, tracks, match_greedily(affinities, minimum))

    def get_doubtful_tracks(self) -> list[TrackState]:
        """Return the tracks with no match, or one far below their usual score, that no other person occludes."""
        weak = [
            x for x, pose in self._matches.items() if pose.score[0] < _SCORE_DROP * min(x.mean_score, _MAX_MEAN_SCORE)
        ]
        tracks = [x for x in self.unmatched_tracks if self.time - x.last_seen_time < _RETRY_SECONDS]
        tracks += [track for track in weak if track.max_score >= _STRONG_SCORE]
        return [x for x in tracks if not (x.is_exiting(self._frame_size) or self._is_occluded(x))]

    def rematch_detections(self, detections: Poses, tracks: list[TrackState]) -> None:
        """Match `detections` to `tracks`, unless they are of other tracks or score less than the current matches."""
        self.match_detections(self.remove_matched_people(detections, tracks), tracks)

    def remove_matched_people(self, detections: Poses, ignored_tracks: Sequence[TrackState] = ()) -> Poses:
        """Return the `detections` that duplicate no match of the current frame, except those of `ignored_tracks`."""
        return detections[~is_same_person(detections, self.get_other_matches(ignored_tracks)).any(-1)]

    def get_other_matches(self, tracks: Sequence[TrackState]) -> Poses:
        """Return the detections of the current frame that have been matched to a track that is not in `tracks`."""
        return concatenate_poses([NO_POSES, *(pose for track, pose in self._matches.items() if track not in tracks)])

    def match_boxes(self, detections: Poses, tracks: list[TrackState]) -> None:
        """Match `detections` to `tracks` by box, discarding their keypoints."""
        self.match_detections(replace(detections, confidence=np.zeros_like(detections.confidence)), tracks)
        for track in tracks:
            if track not in self._matches and not track.has_keypoints:  # unknown orientation: try the next one
                track.quarter_turns = (track.quarter_turns + 1) % 4

    def get_weak_tracks(self) -> list[TrackState]:
        """Return the tracks with no match or a low-confidence one."""
        return [x for x in self.tracks if x not in self._matches or self._matches[x].score[0] < self._params.min_score]

    def match_small_boxes(self, detections: Poses, tracks: list[TrackState]) -> None:
        """Match `detections` to `tracks` by box, or else by distance: a small person can move by their own width."""
        detections = self.match_detections(detections, tracks)
        self._match_by_distance(detections, [track for track in tracks if track not in self._matches])

    def add_detections(self, detections: Poses) -> None:
        """Match `detections` to the unmatched tracks, then to the low-confidence ones; start tracks for the rest."""
        # During a fall, a crop often detects a single limb while the search detects the whole person.
        low_confidence = [track for track, pose in self._matches.items() if pose.score[0] < self._params.min_score]
        detections = self.match_detections(detections, self.unmatched_tracks, MIN_AFFINITY / 2)
        detections = self.match_detections(detections, low_confidence)
        for pose in self._match_after_fall(detections):
            if self._is_limb_of_fallen_person(pose):
                continue
            self.tracks.append(TrackState(self._next_track_id, pose, self._compute_descriptor(pose.box[0]), self.time))
            self._matches[self.tracks[-1]], self._next_track_id = pose, self._next_track_id + 1

    def end_frame(self) -> Poses:
        """Update the matched tracks, and return the poses of the current frame in order of track id."""
        for track, pose in self._matches.items():
            if track.start_time < self.time:
                track.update_pose(pose, self.time, is_confident=pose.score[0] >= self._params.min_score)
        for track in self.tracks:
            track.is_lost = track.last_seen_time < self.time
        visible_tracks = [track for track in self.tracks if not track.is_lost]
        poses = concatenate_poses([NO_POSES, *(track.pose for track in visible_tracks)])
        for track, box in zip(visible_tracks, poses.box, strict=True):
            if self.time - track.descriptor_time >= _APPEARANCE_INTERVAL_SECONDS and _is_isolated(box, poses.box):
                track.update_appearance(self._compute_descriptor(box), self.time)
        track_ids = np.array([track.track_id for track in visible_tracks], np.int32)
        camera_shift = np.array([track.camera_shift for track in visible_tracks], np.float32).reshape(-1, 2)
        box, keypoints = (np.asarray(x, np.float32) for x in (poses.box, poses.keypoints))  # predictions are float64
        self.poses = Poses(track_ids, box, poses.score, keypoints, poses.confidence, camera_shift=camera_shift)
        return self.poses

    def _match_after_fall(self, detections: Poses) -> Poses:
        """Match `detections` to nearby tracks with no strong match if either is not standing, and return the others.

        A fall changes a person's box, keypoints and bands of colour at once, and often hides them from the model.
        """
        tracks = [*self.unmatched_tracks, *(x for x, pose in self._matches.items() if pose.score[0] < _STRONG_SCORE)]
        return self._match_by_distance(detections, tracks)

    def _match_by_distance(self, detections: Poses, tracks: list[TrackState]) -> Poses:
        if not (tracks and len(detections)):
            return detections
        track_boxes = np.array([track.pose.box[0] for track in tracks])
        distances = np.linalg.norm(boxes.compute_centres(track_boxes[:, None] - detections.box), axis=-1)
        lengths = boxes.compute_lengths(track_boxes)[:, None], boxes.compute_lengths(detections.box)
        longer, shorter = np.maximum(*lengths).clip(1), np.minimum(*lengths)
        are_standing = np.outer([track.is_standing for track in tracks], list(map(is_standing, detections)))
        affinities = (1 - distances / longer) * ~are_standing * (longer < _MAX_FALL_GROWTH * shorter)
        # A track that has a match is continued only by a detection on top of it, and not by a neighbour.
        affinities[[track in self._matches for track in tracks]] -= _REPLACEMENT_PENALTY
        return self._assign_detections(detections, tracks, match_greedily(affinities, MIN_AFFINITY))

    def _is_limb_of_fallen_person(self, pose: Poses) -> bool:
        """Return whether `pose` is weak and overlaps a tracked person who is not standing. Their legs resemble one."""
        fallen = [x.box[0] for track, x in self._matches.items() if track.start_time < self.time and not is_standing(x)]
        is_overlapping = boxes.is_mostly_inside(pose.box, np.reshape(fallen, (-1, 4)), _OCCLUDED_FRACTION)[0]
        return bool(is_overlapping and pose.score[0] < _STRONG_SCORE and pose.confidence.any())

    def _assign_detections(self, detections: Poses, tracks: list[TrackState], pairs: dict[int, int]) -> Poses:
        """Match the index `pairs` of `tracks` and `detections`, unless a match scores more; return the others."""
        for row, column in pairs.items():
            previous = self._matches.get(tracks[row])
            if previous is None or detections.score[column] > previous.score[0]:
                self._matches[tracks[row]] = detections[column]
        return detections[[column for column in range(len(detections)) if column not in pairs.values()]]

    def _is_occluded(self, track: TrackState) -> bool:
        box = track.predict_pose(self.time).box
        others = np.array([pose.box[0] for x, pose in self._matches.items() if x is not track]).reshape(-1, 4)
        return bool(boxes.is_mostly_inside(box, others, _OCCLUDED_FRACTION)[0])

    def _is_expired(self, track: TrackState) -> bool:
        timeout, unconfirmed_seconds = self._params.memory_seconds, self.time - track.last_confident_time
        if unconfirmed_seconds > _EXIT_TIMEOUT_SECONDS and track.is_exiting(self._frame_size):
            return True  # the next person to enter there needs a new id
        # Low-confidence detections extend a track only for a limited time, or it could lock on to a static object.
        return self.time - track.last_seen_time >= timeout or unconfirmed_seconds >= 3 * timeout


def _is_isolated(box: Array, all_boxes: Array) -> bool:
    """Return whether no box of `all_boxes` other than `box` itself covers more than `_OCCLUDED_FRACTION` of it."""
    return (
        int((boxes.compute_intersections(box[None], all_boxes) > _OCCLUDED_FRACTION * boxes.compute_areas(box)).sum())
        <= 1
    )
