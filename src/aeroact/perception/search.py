"""Finding new people: from a search region's score peaks to verified poses. It keeps no state between frames."""

from dataclasses import replace
from functools import partial

import numpy as np

from aeroact.perception.concurrency import map_concurrently
from aeroact.perception.inference import PersonDetector
from aeroact.perception.matching import MIN_AFFINITY, compute_affinity, is_same_person, match_greedily
from aeroact.perception.posture import estimate_quarter_turns, is_standing
from aeroact.perception.regions import (
    CROP_MARGIN,
    WIDE_CROP_MARGIN,
    InferenceRegion,
    create_context_region,
    create_magnified_crop,
    create_person_crop,
)
from aeroact.perception.yolo import NO_POSES
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Poses, concatenate_poses
from aeroact.video.frame_buffer import FrameBuffer

# Score thresholds, as multiples of `min_score`.
_CANDIDATE_FACTOR = 0.4  # to verify a candidate
_WEAK_CANDIDATE_FACTOR = 0.12  # a small person often scores several times higher in a dedicated region
_WEAK_TILE_CANDIDATE_FACTOR = 0.025  # for the pose model, which can score a person 0.01 in a tile and 0.7 in a crop
_CONTEXT_ONLY_FACTOR = 1.4  # a pose model's candidate that has no pose in a crop is usually a false positive
_OCCLUDED_FACTOR = 1.6  # a crop of a large person's legs can be detected as a second person

_MAX_WEAK_CANDIDATES = 3  # per region
_CANDIDATE_UPSCALE = 1.5
_MAX_CROP_ATTEMPTS = 3


class PersonSearch:
    """Searches with the models of `detector`. A candidate is refined in a context region, then verified in a crop."""

    def __init__(self, detector: PersonDetector) -> None:
        self._detector, self._min_score = detector, detector.min_score
        self._candidate_score = self._min_score * _CANDIDATE_FACTOR

    def search_regions(self, frame: FrameBuffer, regions: list[InferenceRegion], tracked_poses: Poses) -> Poses:
        """Return the poses in `regions` of `frame` that match none of `tracked_poses`."""
        poses = self._search_with_yolo(frame, [x for x in regions if not x.use_compact_detector], tracked_poses)
        if not (compact := self._detector.compact_detector):
            return poses
        poses = self._remove_crew(frame, poses)
        tiles, accepted = [x for x in regions if x.use_compact_detector], concatenate_poses([tracked_poses, poses])
        return concatenate_poses([poses, compact.search_regions(frame, tiles, self._min_score, accepted)])

    def _remove_crew(self, frame: FrameBuffer, people: Poses) -> Poses:
        compact = self._detector.compact_detector
        return compact.remove_crew(frame, people) if compact else people

    def _search_with_yolo(self, frame: FrameBuffer, regions: list[InferenceRegion], tracked_poses: Poses) -> Poses:
        accepted, results = tracked_poses, map_concurrently(partial(self._detect_candidates, frame), regions)
        for region, candidates in zip(regions, results, strict=True):
            candidates, visited = self._screen_candidates(frame, candidates, region, accepted), NO_POSES
            for row, centre in enumerate(boxes.compute_centres(candidates.box)):
                if not boxes.contains_point(concatenate_poses([accepted, visited]).box, centre).any():
                    context = self._create_context(candidates[row], region)
                    candidate, neighbours = self._refine_candidate(frame, candidates[row], context)
                    visited = concatenate_poses([visited, candidate])
                    pose = self._verify_candidate(frame, candidate, accepted, context)
                    accepted = concatenate_poses([accepted, pose])
                    accepted = concatenate_poses([accepted, self.verify_detections(frame, neighbours, accepted)])
        return accepted[len(tracked_poses) :]

    def verify_detections(self, frame: FrameBuffer, detections: Poses, tracked_poses: Poses) -> Poses:
        """Return those `detections` in `frame` that a crop confirms and that match none of `tracked_poses`."""
        accepted = tracked_poses
        for pose in detections[detections.score >= self._candidate_score]:
            verified = self._detect_in_crop(frame, pose, accepted, self._min_score, estimate_quarter_turns(pose))
            accepted = concatenate_poses([accepted, verified])
        return self._remove_crew(frame, accepted[len(tracked_poses) :])

    def relocate_poses(self, frame: FrameBuffer, poses: Poses, tracked_poses: Poses) -> Poses:
        """Return the people of `poses`, from a search of an earlier frame, in `frame` and outside `tracked_poses`."""
        accepted, min_score = tracked_poses, self._detector.tracking_score
        for pose in poses:
            if self._detector.compact_detector and not pose.confidence.any():
                current = self._detector.compact_detector.follow_people(frame, pose, self._min_score, accepted)[:1]
            else:
                current = self._detect_in_crop(frame, pose, accepted, min_score, estimate_quarter_turns(pose))
            if not (len(current) or pose.confidence.any() or is_same_person(pose, accepted).any()):
                current = pose  # only the detection model sees this person
            accepted = concatenate_poses([accepted, current])
        return accepted[len(tracked_poses) :]

    def _detect_candidates(self, frame: FrameBuffer, region: InferenceRegion) -> Poses:
        is_pose_tile = region.border and not self._detector.has_separate_detector
        weak_score = self._min_score * (_WEAK_TILE_CANDIDATE_FACTOR if is_pose_tile else _WEAK_CANDIDATE_FACTOR)
        return self._detector.detection_model.detect_candidates(frame, region, self._candidate_score, weak_score)

    def _screen_candidates(
        self, frame: FrameBuffer, candidates: Poses, source: InferenceRegion, accepted: Poses
    ) -> Poses:
        """Return the `candidates` of `source` outside `accepted`, with few weak ones, which a crop must support."""
        is_new = ~boxes.contains_point(accepted.box, boxes.compute_centres(candidates.box)[:, None]).any(-1)
        is_strong = candidates.score >= self._candidate_score
        weak = candidates[is_new & ~is_strong][:_MAX_WEAK_CANDIDATES]
        if not self._detector.has_separate_detector:  # which detects people that the pose model does not
            crops = [create_magnified_crop(box, source) for box in weak.box]
            results = self._detector.pose_model(frame, crops, self._candidate_score)
            weak = weak[[row for row, poses in enumerate(results) if len(poses)]]
        return concatenate_poses([candidates[is_new & is_strong], weak])

    def _create_context(self, candidate: Poses, source: InferenceRegion) -> InferenceRegion:
        """Return the region around `candidate`, from `source`, in which no tile edge truncates it."""
        scale = source.scale * (1 if candidate.score[0] >= self._min_score else _CANDIDATE_UPSCALE)
        return create_context_region(candidate.box[0], scale, source.quarter_turns, allow_border=True)

    def _refine_candidate(self, frame: FrameBuffer, candidate: Poses, context: InferenceRegion) -> tuple[Poses, Poses]:
        """Return the detection at `candidate` in its `context` region, and those overlapping it."""
        [detections] = self._detector.detection_model(frame, [context], self._detector.tracking_score)
        rows = np.flatnonzero(boxes.contains_point(detections.box, boxes.compute_centres(candidate.box[0])))[:1]
        refined = replace(detections[rows], score=np.maximum(detections.score[rows], candidate.score))
        is_neighbour = boxes.compute_intersections(detections.box, refined.box).sum(-1) > 0
        is_neighbour[rows] = False
        return refined, detections[is_neighbour]

    def _verify_candidate(
        self, frame: FrameBuffer, candidate: Poses, accepted: Poses, context: InferenceRegion
    ) -> Poses:
        """Return the pose of `candidate` in any rotation; else `candidate`, if its score is high; else no rows."""
        if not (candidate.score >= self._candidate_score).any() or is_same_person(candidate, accepted).any():
            return NO_POSES
        initial_turns = context.quarter_turns
        rotation_count = 1 if not initial_turns and is_standing(candidate) else 4
        for quarter_turns in range(initial_turns, initial_turns + rotation_count):
            if len(pose := self._detect_in_crop(frame, candidate, accepted, self._min_score, quarter_turns % 4)):
                return pose
        if boxes.is_mostly_inside(candidate.box, accepted.box)[0]:
            return NO_POSES
        if self._detector.has_separate_detector:
            return replace(candidate, confidence=0 * candidate.confidence)[candidate.score >= self._min_score]
        # A region that truncates a larger person can detect their arm as another person.
        larger = accepted.box[boxes.compute_lengths(accepted.box) > 2 * boxes.compute_lengths(candidate.box)]
        is_fragment = context.is_truncated(candidate.box, frame.size) & boxes.is_mostly_inside(candidate.box, larger, 0)
        return candidate[~is_fragment & (candidate.score >= self._min_score * _CONTEXT_ONLY_FACTOR)]

    def _detect_in_crop(
        self, frame: FrameBuffer, pose: Poses, accepted: Poses, min_score: float, quarter_turns: int = 0
    ) -> Poses:
        """Return the complete person of whom `pose` may cover only a part, or no rows if absent or in `accepted`."""
        for attempt in range(_MAX_CROP_ATTEMPTS):
            if is_same_person(pose, accepted).any():
                break
            margin = WIDE_CROP_MARGIN if attempt else CROP_MARGIN
            crop = create_person_crop(pose.box[0], frame.size, margin, quarter_turns)
            [detections] = self._detector.pose_model(frame, [crop], min_score)
            if not (pairs := match_greedily(compute_affinity(pose, detections), MIN_AFFINITY)):
                break
            pose = detections[pairs[0]]
            if quarter_turns and estimate_quarter_turns(pose) != quarter_turns:  # rotation helps only if it is upright
                break
            if boxes.is_mostly_inside(pose.box, accepted.box)[0] and pose.score[0] < self._min_score * _OCCLUDED_FACTOR:
                break
            if not (crop.is_truncated(pose.box, frame.size)[0] or is_same_person(pose, accepted).any()):
                return pose
        return NO_POSES
