"""Inference: running the models on regions and merging their detections. It keeps no state between frames."""

from collections.abc import Mapping, Sequence

import numpy as np

from aeroact.perception.compact_detector import CompactDetector
from aeroact.perception.concurrency import map_concurrently, start_task
from aeroact.perception.matching import remove_duplicates
from aeroact.perception.regions import CROP_SIZES, InferenceRegion, create_context_region
from aeroact.perception.yolo import BATCH_SIZE, NO_POSES, ModelInput, YoloModel
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Poses, concatenate_poses
from aeroact.video.frame_buffer import FrameBuffer, Size

_TRACKING_FACTOR = 0.3  # of `min_score`, to continue a track
_PROBE_PENALTY = 0.15
_BLANK_FRAME, _CONTEXT_REGION = FrameBuffer(np.zeros((1, 1, 3), np.uint8)), create_context_region(np.zeros(4), 1)


def _create_crops(sizes: Sequence[Size]) -> list[InferenceRegion]:
    return [InferenceRegion(x, 0, 1, size, use_fine_level=False) for x, size in enumerate(sizes)]


class PersonDetector:
    """Runs `pose_model` on crops and `detection_model`, which may be the same object, on search regions.

    A `compact_detector` searches the tiles instead, and follows the people who have no pose.
    """

    def __init__(
        self,
        pose_model: YoloModel,
        detection_model: YoloModel,
        min_score: float,
        compact_detector: CompactDetector | None = None,
    ) -> None:
        self.pose_model, self.detection_model, self.compact_detector = pose_model, detection_model, compact_detector
        self.min_score, self.tracking_score = min_score, min_score * _TRACKING_FACTOR
        self.has_separate_detector = detection_model is not pose_model
        self._is_loading = False

    def start_loading(self) -> None:
        """Load the models that verify a candidate, once and beside the first search. Each takes about 0.1 s."""
        if not self._is_loading:
            self._is_loading = True
            start_task(self.detection_model, _BLANK_FRAME, [_CONTEXT_REGION], self.min_score)
            start_task(self.pose_model, _BLANK_FRAME, _create_crops(CROP_SIZES[:2]), self.min_score)

    def compile_models(self, search_regions: list[InferenceRegion]) -> None:
        """Run each type of crop, and each size of `search_regions`, so that no later frame waits for compilation."""
        frame, crops = _BLANK_FRAME, _create_crops(CROP_SIZES * (BATCH_SIZE + 1))
        self.pose_model(frame, [*crops, _CONTEXT_REGION], self.min_score)
        self.detection_model(frame, [_CONTEXT_REGION], self.min_score)
        regions = list({x.size: x for x in search_regions if not x.use_compact_detector}.values())
        if self.compact_detector:
            self.compact_detector.compile_model(frame, [x for x in search_regions if x.use_compact_detector])
        map_concurrently(lambda x: self.detection_model.detect_candidates(frame, x, *[self.min_score] * 2), regions)

    def detect_in_frames(self, inputs: list[ModelInput]) -> dict[ModelInput, Poses]:
        """Return the pose model's detections for each frame and region of `inputs`."""
        return self.pose_model.detect_in_frames(inputs, self.tracking_score)

    def detect_people(
        self,
        frame: FrameBuffer,
        regions: list[InferenceRegion],
        probes: Sequence[InferenceRegion] = (),
        tracked_poses: Poses | None = None,
        use_detection_model: bool = False,
        prefetched: Mapping[ModelInput, Poses] = {},
    ) -> Poses:
        """Return the best detection of each person in `regions` and `probes` of `frame`, outside `tracked_poses`.

        The pose model runs, unless `use_detection_model` is set or `detect_in_frames` has `prefetched` the result.
        Detections in `probes` have a lower priority.
        """
        model, all_regions = self.detection_model if use_detection_model else self.pose_model, [*regions, *probes]
        if missing := [(frame, region) for region in all_regions if (frame, region) not in prefetched]:
            prefetched = {**prefetched, **model.detect_in_frames(missing, self.tracking_score)}
        results = [prefetched[frame, region] for region in all_regions]
        detections = concatenate_poses([NO_POSES, *results])
        if not len(detections) or (len(detections) == 1 and tracked_poses is None):
            return detections
        pairs = zip(all_regions, results, strict=True)
        is_truncated = np.concatenate([region.is_truncated(poses.box, frame.size) for region, poses in pairs])
        is_probe = np.arange(len(detections)) >= sum(map(len, results[: len(regions)]))
        # A region that truncates a person can detect their legs or an arm as another person.
        is_fragment = is_truncated & boxes.is_mostly_inside(detections.box, detections.box[~is_truncated])
        if tracked_poses is not None:
            is_fragment |= boxes.is_mostly_inside(detections.box, tracked_poses.box)
        priority = detections.score - is_truncated - _PROBE_PENALTY * is_probe
        return remove_duplicates(detections[~is_fragment], priority[~is_fragment])
