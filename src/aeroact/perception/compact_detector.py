"""Inference with a compact detector: `sea`, `thermal`, or one that `aeroact detector train` wrote.

It is trained on people 13 to 84 input pixels long, so it searches at two scales, and verifies at the best one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from aeroact.engines.engine import Engine
from aeroact.perception.boats import remove_people_on_boats
from aeroact.perception.concurrency import map_concurrently
from aeroact.perception.matching import suppress_greedily
from aeroact.perception.regions import InferenceRegion, create_detail_region
from aeroact.perception.yolo import GPU_BATCH_SIZE, NO_POSES, compute_logit, compute_sigmoid, create_poses
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses, concatenate_poses
from aeroact.video.frame_buffer import FrameBuffer

STRIDE = 4
BOAT_OUTPUT = f"boat_{STRIDE}"  # no YOLO model has it
SEARCH_OUTPUTS = f"score_{STRIDE}", f"box_{STRIDE}"  # of a detector's first network
VERIFICATION_OUTPUTS = f"mean_score_{STRIDE}", f"mean_box_{STRIDE}"  # of all its networks
_WEAK_FACTOR = 0.55  # of `min_score`, to verify a candidate or continue a track
_VERIFICATION_MARGIN, _TRACKING_MARGIN = 0.3, 0.6  # body lengths
_CONTEXT_SCALE = 0.65  # of a second view of a person, which shows more surroundings and magnifies less noise
_MAX_CANDIDATE_COUNT = 64  # per region
_MIN_LENGTH = 9  # pixels; a smaller person cannot be distinguished from a glint
_MAX_OVERLAP = 0.55  # of the smaller of two people's boxes
_MIN_LENGTH_RATIO = 0.45  # to the candidate; a much smaller object in its region is something else
_LIMB_MARGIN, _HAND_MARGIN = 0.2, 0.4  # body lengths; a box often omits an outstretched arm
_BOX_ONLY_HAND_MARGIN = 0.65  # without a pose, it can also omit a part of the trunk that has the water's colour
_MAX_HAND_RATIO = 0.25  # to the length of the body
_LARGE_LENGTH = 200  # pixels; both scales detect parts of such a person
_BOAT_SCALES = 1 / 2, 1 / 6, 1 / 18  # relative to the person's region
_BOAT_SIDE, _MIN_BOAT_SCORE = 160, 0.4


class CompactDetector:
    """Detects people as boxes without keypoints, with an `engine` that has `BOAT_OUTPUT`. It keeps no state."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def compile_model(self, frame: FrameBuffer, regions: Sequence[InferenceRegion]) -> None:
        """Run each size of the search `regions` on `frame`, so that no later frame waits for compilation."""
        for region in {region.size: region for region in regions}.values():
            self._run_engine(frame, [region], SEARCH_OUTPUTS)
        for names in SEARCH_OUTPUTS, VERIFICATION_OUTPUTS:
            self._run_engine(frame, [create_detail_region(np.zeros(4))], names)
        self.find_boats(frame, np.zeros(4))

    def search_regions(
        self, frame: FrameBuffer, regions: Sequence[InferenceRegion], min_score: float, tracked_poses: Poses = NO_POSES
    ) -> Poses:
        """Return the people in `regions` of `frame` who score `min_score`, outside `tracked_poses` and boats."""

        def search_region(region: InferenceRegion) -> Poses:
            [(logits, distances)] = self._run_engine(frame, [region], SEARCH_OUTPUTS)
            candidates = _decode_peaks(logits, distances, region, min_score * _WEAK_FACTOR)
            candidates = remove_overlaps(candidates[:_MAX_CANDIDATE_COUNT], tracked_poses)
            return self._locate_people(frame, candidates, _VERIFICATION_MARGIN, min_score, is_verification=True)

        people = concatenate_poses([NO_POSES, *map_concurrently(search_region, regions)])
        people = self.remove_crew(frame, people)  # first: a swimmer is not a limb of the crew
        return remove_overlaps(_remove_limbs(people, tracked_poses), tracked_poses)

    def follow_people(self, frame: FrameBuffer, predictions: Poses, min_score: float, other_poses: Poses) -> Poses:
        """Return the people near `predictions` in `frame` and outside `other_poses`, even below `min_score`."""
        people = self._locate_people(frame, predictions, _TRACKING_MARGIN, min_score * _WEAK_FACTOR)
        return remove_overlaps(people, other_poses)

    def remove_crew(self, frame: FrameBuffer, people: Poses) -> Poses:
        """Return `people` without those who are on a boat in `frame`."""
        return remove_people_on_boats(frame, people, self.find_boats)

    def _locate_people(
        self, frame: FrameBuffer, candidates: Poses, margin: float, min_score: float, is_verification: bool = False
    ) -> Poses:
        """Return the people in `frame` who score `min_score` and are within `margin` of one of `candidates`.

        With `is_verification`, all networks score them, and their logit is averaged with the candidate's.
        """
        regions, results = list(map(create_detail_region, candidates.box)), [NO_POSES]
        outputs = self._run_two_scales(frame, regions, is_verification)
        for row, (region, (logits, distances)) in enumerate(zip(regions, outputs, strict=True)):
            box, score = candidates.box[row], float(candidates.score[row])
            logits = (logits + compute_logit(min(score, 0.999))) / 2 if is_verification else logits
            people = _decode_peaks(logits, distances, region, min_score)
            is_near = boxes.contains_point(boxes.expand_boxes(box, margin), boxes.compute_centres(people.box))
            is_similar = boxes.compute_lengths(people.box) > _MIN_LENGTH_RATIO * boxes.compute_lengths(box)
            results.append(people[is_near & is_similar])
        people = concatenate_poses(results)
        people = replace(people, box=people.box.clip(0, np.array(2 * frame.size, np.float32)))
        is_large_enough = (boxes.compute_lengths(people.box) >= _MIN_LENGTH) & (boxes.compute_areas(people.box) > 0)
        return remove_overlaps(people[is_large_enough])

    def _run_two_scales(
        self, frame: FrameBuffer, regions: list[InferenceRegion], is_verification: bool
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the maps of each of `regions` of `frame`, whose logits are averaged with those at `_CONTEXT_SCALE`.

        With `is_verification`, each map is the mean of all networks, and of the image and its mirror image.
        """
        contexts = [replace(region, scale=region.scale * _CONTEXT_SCALE) for region in regions]
        names = VERIFICATION_OUTPUTS if is_verification else SEARCH_OUTPUTS
        outputs = self._run_engine(frame, regions + contexts, names, should_flip=is_verification)
        for (logits, distances), (context_logits, _) in zip(outputs, outputs[len(regions) :], strict=False):
            matrix = cv2.getRotationMatrix2D(((len(logits) - 1) / 2,) * 2, 0, 1 / _CONTEXT_SCALE)
            yield (logits + cv2.warpAffine(context_logits, matrix, logits.shape)) / 2, distances

    def find_boats(self, frame: FrameBuffer, box: Array) -> Array:
        """Return the boxes of the much larger boats in `frame` that contain the centre of `box`."""
        detail = create_detail_region(box)
        regions = [replace(detail, scale=detail.scale * x, size=(_BOAT_SIDE, _BOAT_SIDE)) for x in _BOAT_SCALES]
        pairs = zip(regions, self._run_engine(frame, regions, (BOAT_OUTPUT, VERIFICATION_OUTPUTS[1])), strict=True)
        boats = np.vstack(
            [_decode_peaks(logits, distances, x, _MIN_BOAT_SCORE).box for x, (logits, distances) in pairs]
        )
        is_larger = boxes.compute_areas(boats) > 3 * boxes.compute_areas(box)
        return boats[is_larger & boxes.contains_point(boats, boxes.compute_centres(box))]

    def _run_engine(
        self, frame: FrameBuffer, regions: Sequence[InferenceRegion], names: tuple[str, str], should_flip: bool = False
    ) -> list[tuple[Array, Array]]:
        """Return the logits and box distances in the outputs `names` for each of `regions`, which have one size."""
        results: list[tuple[Array, Array]] = []
        batch_size = GPU_BATCH_SIZE if self._engine.is_on_gpu else 1  # a CPU compiles each shape
        for start in range(0, len(regions), batch_size):
            images = np.stack([region.extract_image(frame) for region in regions[start : start + batch_size]])
            logits, box = self._engine(images, names)
            if should_flip:
                flipped_logits, flipped_box = self._engine(images[:, :, ::-1], names)
                logits = (logits + flipped_logits[..., ::-1]) / 2
                box = (box + flipped_box[:, [2, 1, 0, 3], :, ::-1]) / 2
            results += zip(logits[:, 0], box, strict=True)
        return results


def _decode_peaks(logits: Array, distances: Array, region: InferenceRegion, min_score: float) -> Poses:
    """Return the boxes in the frame, by descending score, at the local maxima of `logits` that reach `min_score`."""
    if logits.max() < (min_logit := compute_logit(min_score)):
        return NO_POSES
    rows, columns = ((logits >= min_logit) & (logits == cv2.dilate(logits, np.ones((3, 3))))).nonzero()
    centres = np.column_stack([columns, rows])[:, None] + 0.5
    corners = (centres + distances[:, rows, columns].T.reshape(-1, 2, 2) * [[-1], [1]]) * STRIDE
    people = create_poses(region.to_frame_boxes(corners), compute_sigmoid(logits[rows, columns]))
    return people[np.argsort(-people.score, kind="stable")]


def _remove_limbs(people: Poses, tracked_poses: Poses) -> Poses:
    """Return `people` without those at a larger person, whose head or hand resembles a small swimmer."""
    owners = np.concatenate([people.box, tracked_poses.box])
    has_pose = np.concatenate([people.confidence, tracked_poses.confidence]).any(-1)
    centres, lengths = boxes.compute_centres(people.box)[:, None], boxes.compute_lengths(owners)
    ratios = boxes.compute_lengths(people.box)[:, None] / lengths
    is_limb = boxes.contains_point(boxes.expand_boxes(owners, _LIMB_MARGIN), centres)
    hand_boxes = boxes.expand_boxes(owners, np.where(has_pose, _HAND_MARGIN, _BOX_ONLY_HAND_MARGIN))
    is_hand = boxes.contains_point(hand_boxes, centres) & (ratios < _MAX_HAND_RATIO)
    return people[~(is_limb & (ratios < np.where(lengths > _LARGE_LENGTH, 1, 0.5)) | is_hand).any(-1)]


def remove_overlaps(people: Poses, accepted: Poses = NO_POSES) -> Poses:
    """Return `people` by descending score, without those that mostly overlap a better one or one of `accepted`."""

    def find_overlaps(first: Array, second: Array) -> Array:
        min_areas = np.minimum(boxes.compute_areas(first)[:, None], boxes.compute_areas(second))
        return np.asarray(boxes.compute_intersections(first, second) > _MAX_OVERLAP * min_areas)

    people = people[np.argsort(-people.score, kind="stable")]
    people = people[~find_overlaps(people.box, accepted.box).any(-1)]
    return people[suppress_greedily(find_overlaps(people.box, people.box))]
