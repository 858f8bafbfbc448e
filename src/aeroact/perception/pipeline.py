"""Tracked poses from a video or from individual frames."""

from collections import deque
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aeroact.errors import AeroactError
from aeroact.params import PerceptionParams, PreprocessParams
from aeroact.perception.compact_detector import BOAT_OUTPUT, CompactDetector
from aeroact.perception.confirmation import TrackConfirmer
from aeroact.perception.freeze import FreezeDetector
from aeroact.perception.inference import PersonDetector
from aeroact.perception.models import DETECTOR_FILE, KEYPOINTS_FILE, POSE_FILE
from aeroact.perception.posture import lower_edge_arm_confidence
from aeroact.perception.search_scheduling import SearchScheduler
from aeroact.perception.top_down import TopDownModel
from aeroact.perception.tracker import Tracker
from aeroact.perception.yolo import YoloModel
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses, Tracks
from aeroact.video.frame_buffer import FrameBuffer, Size
from aeroact.video.preprocess import preprocess_frame
from aeroact.video.reader import Frame, VideoReader
from aeroact.video.views import ViewTransform

_MIN_LENGTH_FOR_KEYPOINTS = 24  # pixels of body length, below which a model's keypoints are unreliable


class _InputFrame(NamedTuple):
    time: float
    buffer: FrameBuffer  # in `view`
    filtered_buffer: FrameBuffer
    view: ViewTransform | None  # with its geometry at this frame


class _KeypointFilter:
    """Removes one model's unreliable keypoints in one video: of repeats, small people and arms at the frame's edge."""

    def __init__(self) -> None:
        self.freeze_detector: FreezeDetector | None = None

    def filter_poses(self, poses: Poses, frame: _InputFrame) -> Poses:
        """Return `poses`, which are in the view of `frame`, in the coordinates of the original frame."""
        if not self.freeze_detector or self.freeze_detector.frame_size != frame.buffer.size:
            self.freeze_detector = FreezeDetector(frame.buffer, frame.time)
        poses = self.freeze_detector.update(frame.buffer, frame.time, poses)
        confidence = lower_edge_arm_confidence(poses, frame.buffer.size)
        confidence *= (boxes.compute_lengths(poses.box) >= _MIN_LENGTH_FOR_KEYPOINTS)[:, None]
        keypoints = np.where(confidence[..., None] > 0, poses.keypoints, np.float32("nan"))
        poses = replace(poses, keypoints=keypoints, confidence=confidence)
        return frame.view.restore_coordinates(poses) if frame.view else poses


class PosePipeline:
    """Compiled perception models and their parameters. One instance processes any number of videos sequentially."""

    def __init__(self, models: dict[str, Path], params: PerceptionParams, filters: PreprocessParams) -> None:
        self.model_files, self.params, self.preprocess_params = models, params, filters
        self.pose_model = YoloModel(models[POSE_FILE])
        if not self.pose_model.has_joints:
            raise AeroactError(f"{params.weights}: the model gives no keypoints; pass it as `detector`, not `weights`")
        detection_model = YoloModel(models[DETECTOR_FILE]) if DETECTOR_FILE in models else self.pose_model
        if BOAT_OUTPUT in detection_model.engine.output_names:
            compact_detector = CompactDetector(detection_model.engine)
            self._detector = PersonDetector(self.pose_model, self.pose_model, params.min_score, compact_detector)
        else:
            self._detector = PersonDetector(self.pose_model, detection_model, params.min_score)
        self._top_down_model = TopDownModel(models[KEYPOINTS_FILE]) if KEYPOINTS_FILE in models else None
        self.reset()

    def reset(self) -> None:
        """Discard all tracks, and restart time and track ids for another video."""
        self._tracker = Tracker(self._detector, self.params)
        self._confirmer = TrackConfirmer(self.params, self._detector.compact_detector)
        self._tracker_filter, self._top_down_filter = _KeypointFilter(), _KeypointFilter()

    @property
    def is_frozen(self) -> bool:
        """Whether the latest frame belongs to a freeze of the whole video. A static scene alone is not a freeze."""
        freeze_detector = self._tracker_filter.freeze_detector
        return freeze_detector is not None and freeze_detector.is_frozen

    def prepare(self, frame_size: Size) -> None:
        """Compile the models for frames of `frame_size` (width, height), so that no frame waits for compilation."""
        scheduler = SearchScheduler(frame_size, self.params, self._detector.compact_detector is not None)
        self._detector.compile_models(scheduler.upright_regions)

    def clear_tracks(self) -> None:
        """End all tracks within one video. Track ids are not reused."""
        self._tracker.clear_tracks()

    def __call__(self, image: Array, time: float) -> Poses:
        """Return the tracked poses in the RGB `image` [height, width, 3] captured at `time` seconds."""
        return self.process_frame(FrameBuffer(image), time)

    def process_frame(self, frame: FrameBuffer, time: float) -> Poses:
        """Return the tracked poses in `frame`, captured at `time` seconds. Missing keypoints are NaN.

        A person whose pixels repeat keeps their previous pose, and loses its keypoints once the repeats are a freeze.
        """
        input_frame = _InputFrame(time, frame, filtered_frame := preprocess_frame(frame, self.preprocess_params), None)
        poses = self._confirmer.filter_poses(self._tracker.update(filtered_frame, time), filtered_frame, time)
        return self._finish_poses(poses, input_frame)

    def process_photo(self, frame: FrameBuffer) -> Poses:
        """Reset, then return the poses in the single `frame`. Rotated searches would mostly add false positives."""
        self.reset()
        return self.process_frame(frame, 0.0)

    def process_video(
        self, video: VideoReader, show_progress: bool = False, view: ViewTransform | None = None
    ) -> Iterator[tuple[Frame, Poses]]:
        """Reset, then yield each frame of `video` sampled at `params.rate`, with its poses in frame coordinates.

        `view` transforms each frame before inference, and `show_progress` displays a progress bar. Reading ahead makes
        this faster than `process_frame`, and reports each person from the frame in which they are detected.
        """
        self.reset()
        pending: deque[tuple[Frame, _InputFrame]] = deque()  # the tracker reads ahead

        def iter_inputs() -> Iterator[tuple[FrameBuffer, float]]:
            for frame in video.iter_frames_with_progress(self.params.rate, show_progress):
                pending.append((frame, input_frame := self._prepare_frame(frame, view)))
                yield input_frame.filtered_buffer, frame.time

        for poses in self._confirmer.filter_frames(self._tracker.track_frames(iter_inputs(), str(video.path))):
            frame, input_frame = pending.popleft()
            yield frame, self._finish_poses(poses, input_frame)

    def estimate_keypoints(
        self, video: VideoReader, tracks: Tracks, view: ViewTransform | None = None
    ) -> Iterator[tuple[Frame, Poses]]:
        """Yield what `process_video` yields for `video` and `view`, but run only the top-down model.

        `tracks` is the result of `process_video` with the same parameters and no top-down model.
        """
        self.reset()
        row_count = 0
        for frame in video.iter_frames(self.params.rate):
            row_count += len(poses := tracks.get_frame(frame.index))
            yield frame, self._replace_keypoints(poses, self._prepare_frame(frame, view))
        if row_count != len(tracks):
            raise AeroactError(f"{video.path}: its tracks have frames that rate={self.params.rate} does not select")

    def _prepare_frame(self, frame: Frame, view: ViewTransform | None) -> _InputFrame:
        buffer = FrameBuffer(view(frame)) if view else frame.buffer
        return _InputFrame(frame.time, buffer, preprocess_frame(buffer, self.preprocess_params), copy(view))

    def _finish_poses(self, poses: Poses, frame: _InputFrame) -> Poses:
        return self._replace_keypoints(self._tracker_filter.filter_poses(poses, frame), frame)

    def _replace_keypoints(self, poses: Poses, frame: _InputFrame) -> Poses:
        """Return `poses` with the keypoints of the top-down model, if there is one.

        This uses only what a store holds, so `estimate_keypoints` reproduces it. In a store, a frozen person cannot be
        distinguished from one whose pose estimation failed, so this step has its own freeze detector.
        """
        if not self._top_down_model:
            return poses
        stored = replace(poses, box=poses.box.astype(np.float32), keypoints=poses.keypoints.astype(np.float32))
        view_poses = frame.view.transform_coordinates(stored) if frame.view else stored
        estimates = self._top_down_filter.filter_poses(self._top_down_model(frame.filtered_buffer, view_poses), frame)
        return replace(poses, keypoints=estimates.keypoints, confidence=estimates.confidence)
