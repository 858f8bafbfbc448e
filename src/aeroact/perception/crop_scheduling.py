"""Which regions of a frame to run the pose model on, for the existing tracks."""

from dataclasses import dataclass, field

import numpy as np

from aeroact.perception.camera_motion import NO_MOTION, transform_boxes
from aeroact.perception.regions import (
    CROP_MARGIN,
    DETAIL_CROP_LENGTH,
    GROUP_LENGTH,
    WIDE_CROP_MARGIN,
    InferenceRegion,
    create_context_region,
    create_group_region,
    create_person_crop,
)
from aeroact.perception.track_state import TrackState
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array
from aeroact.video.frame_buffer import Size

_RETRY_INTERVAL_SECONDS = 0.2
_PROBE_INTERVAL_SECONDS, _PROBE_SCORE_THRESHOLD = 0.3, 0.5
_RETRY_LENGTH, _MAX_RETRY_SCALE = 140, 2  # the length is in input pixels
_BOX_PROBE_TURNS, _MIN_PROBE_LENGTH = (0, 1, 0, 3, 0, 2), 40  # the length is in pixels of the frame
_BOX_PROBE_SLOWDOWN = 3  # once every orientation has been tried
_MIN_GROUP_SIZE = 4
_OCCLUDED_FRACTION = 0.5  # of a lost track's extent
_MIN_SCALE_RATIO = 0.85  # of a planned region's scale to the ideal one


@dataclass
class CropPlan:
    """The regions for one frame: `crops` of single tracks, and at most one region for a `group` of others."""

    crops: dict[TrackState, InferenceRegion] = field(default_factory=dict)
    group: InferenceRegion | None = None

    @property
    def regions(self) -> list[InferenceRegion]:
        """The group's region, if any, and the crops."""
        return [*([self.group] if self.group else []), *self.crops.values()]


@dataclass
class _CropHistory:
    last_crop_time: float
    last_probe_time: float
    probe_count: int = 0


class CropScheduler:
    """Schedules the regions around existing tracks in frames of `frame_size`. It does not modify the tracks.

    With `has_compact_detector`, which follows people at a tenth of the cost, a track without a pose gets only probes.
    """

    def __init__(self, frame_size: Size, has_compact_detector: bool = False) -> None:
        self._has_compact_detector = has_compact_detector
        self._frame_size, self._frame_bounds = frame_size, np.array(2 * frame_size)
        self._histories: dict[TrackState, _CropHistory] = {}

    def plan_regions(self, tracks: list[TrackState], time: float, motion: Array = NO_MOTION) -> CropPlan:
        """Return the regions of the `tracks` that are not lost, predicted for `time` and after the camera `motion`.

        One region replaces the crops of several upright people if it costs less. It has a lower resolution, at which
        raised arms are often missed, so people who have raised one keep their crops.
        """
        extents = self._predict_extents([x for x in tracks if not self._is_probed_only(x, time)], time, motion)
        crops = {x: self._create_crop(x, box, time, motion=motion) for x, box in extents.items() if not x.is_lost}
        members = [track for track in crops if not (track.quarter_turns or track.is_gesturing(time))]
        members.sort(key=lambda track: -boxes.compute_lengths(extents[track]))
        plan, max_saving = CropPlan(crops), 0
        for count in range(_MIN_GROUP_SIZE, len(members) + 1):  # the smallest member determines the scale
            group = create_group_region(np.array([extents[x] for x in members[:count]]), self._frame_size)
            if group and (saving := sum(crops[track].cost for track in members[:count]) - group.cost) > max_saving:
                plan, max_saving = CropPlan({x: crops[x] for x in crops if x not in members[:count]}, group), saving
        return plan

    def get_due_regions(
        self, tracks: list[TrackState], time: float, plan: CropPlan
    ) -> tuple[list[InferenceRegion], list[InferenceRegion]]:
        """Return the regions and the probes for `tracks` at `time`. Call it first in each frame.

        The regions of `plan`, which may be from older positions, are used where they still fit; other tracks get new
        crops. A probe is a rotated crop for a low-confidence track, since the person may be lying.
        """
        self._histories = {t: self._histories.get(t) or _CropHistory(t.start_time, t.start_time) for t in tracks}
        regions, probes = [plan.group] if plan.group else [], []
        extents = self._predict_extents(tracks, time)
        visible_boxes = np.array([box for track, box in extents.items() if not track.is_lost]).reshape(-1, 4)
        for track, box in extents.items():
            if self._is_probed_only(track, time):
                probes += self._get_due_box_probes(track, box, time)
                continue
            is_occluded = track.is_lost and boxes.is_mostly_inside(box[None], visible_boxes, _OCCLUDED_FRACTION)[0]
            history = self._histories[track]
            is_recent = not track.is_lost or time - track.last_seen_time < _RETRY_INTERVAL_SECONDS
            if (is_occluded or not is_recent) and time - history.last_crop_time < _RETRY_INTERVAL_SECONDS:
                continue
            history.last_crop_time = time
            if is_occluded:  # a person is visible behind another only at a high resolution
                regions.append(create_person_crop(box, self._frame_size, CROP_MARGIN, track.quarter_turns))
                continue
            crop, planned_crop = self._create_crop(track, box, time), plan.crops.get(track)
            group_scale = GROUP_LENGTH / float(boxes.compute_lengths(box))
            if planned_crop and _can_substitute(planned_crop, box, crop.scale, crop.quarter_turns):
                regions.append(planned_crop)
            elif not (plan.group and _can_substitute(plan.group, box, group_scale, crop.quarter_turns)):
                regions.append(crop)
            should_probe = track.pose.score[0] < _PROBE_SCORE_THRESHOLD or not (is_recent and track.has_keypoints)
            if should_probe and time - history.last_probe_time >= _PROBE_INTERVAL_SECONDS:
                history.last_probe_time, history.probe_count = time, history.probe_count + 1
                probes.append(self._create_crop(track, box, time, extra_turns=1 + history.probe_count % 3))
        return regions, probes

    def _is_probed_only(self, track: TrackState, time: float) -> bool:
        return self._has_compact_detector and track.is_box_only(time)

    def _get_due_box_probes(self, track: TrackState, box: Array, time: float) -> list[InferenceRegion]:
        """Return the crop of `track`, with extent `box`, if one is due at `time`. Every second crop is upright."""
        history = self._histories[track]
        slowdown = _BOX_PROBE_SLOWDOWN if history.probe_count >= len(_BOX_PROBE_TURNS) else 1
        is_due = time - history.last_probe_time >= _PROBE_INTERVAL_SECONDS * slowdown
        if track.is_lost or not is_due or boxes.compute_lengths(box) < _MIN_PROBE_LENGTH:
            return []
        quarter_turns = _BOX_PROBE_TURNS[history.probe_count % len(_BOX_PROBE_TURNS)]
        history.last_probe_time, history.probe_count = time, history.probe_count + 1
        return [create_person_crop(box, self._frame_size, WIDE_CROP_MARGIN, quarter_turns)]

    def is_scheduled(self, track: TrackState, time: float) -> bool:
        """Return whether `get_due_regions` covered `track` at `time`. Only such tracks are retried in that frame."""
        return self._histories[track].last_crop_time == time

    def create_retry_region(self, track: TrackState, time: float) -> InferenceRegion:
        """Return an unrotated region around `track` at `time`, with a scale that its recent weak poses cannot bias."""
        scale = min(_RETRY_LENGTH / max(float(boxes.compute_lengths(track.confident_box)), 1), _MAX_RETRY_SCALE)
        return create_context_region(track.predict_extent_box(time), scale)

    def _create_crop(
        self, track: TrackState, box: Array, time: float, extra_turns: int = 0, motion: Array = NO_MOTION
    ) -> InferenceRegion:
        """Return the crop of `track`, whose extent at `time` and after the camera `motion` is `box`.

        It is rotated upright, as the pose model misses the arms of a tilted person, and then by `extra_turns`.
        """
        quarter_turns = (track.quarter_turns + extra_turns) % 4
        if track.is_lost:
            return create_person_crop(box, self._frame_size, WIDE_CROP_MARGIN, quarter_turns)
        needs_detail = not extra_turns and track.is_gesturing(time) and track.has_uncertain_wrist(time)
        is_detailed = needs_detail and bool(boxes.compute_lengths(box) >= DETAIL_CROP_LENGTH)
        roll = 0 if extra_turns else track.predict_roll(motion)
        return create_person_crop(box, self._frame_size, track.crop_margin, quarter_turns, is_detailed, roll)

    def _predict_extents(
        self, tracks: list[TrackState], time: float, motion: Array = NO_MOTION
    ) -> dict[TrackState, Array]:
        """Return the part inside the frame of each track's extent, for the `tracks` that have one."""
        extents = np.array([track.predict_extent_box(time) for track in tracks]).reshape(-1, 4)
        extents = (extents if motion is NO_MOTION else transform_boxes(motion, extents)).clip(0, self._frame_bounds)
        return {track: box for track, box in zip(tracks, extents, strict=True) if box[0] < box[2] and box[1] < box[3]}


def _can_substitute(region: InferenceRegion, box: Array, scale: float, quarter_turns: int) -> bool:
    """Return whether `region` contains `box`, at about `scale` or more and rotated by `quarter_turns`."""
    (left, top, right, bottom), outer = box.tolist(), region.box.tolist()
    is_inside = outer[0] <= left + 1 and outer[1] <= top + 1 and right - 1 <= outer[2] and bottom - 1 <= outer[3]
    return is_inside and region.quarter_turns == quarter_turns and region.scale >= _MIN_SCALE_RATIO * scale
