"""The sequence of scheduling, inference and association, for live frames and with look-ahead for files.

Inference runs on worker threads, and its results join in frames that depend on video time alone, so thread timing
never changes the tracks.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache, partial, reduce

from aeroact import limits
from aeroact.params import PerceptionParams
from aeroact.perception.appearance import compute_appearance_descriptor
from aeroact.perception.association import TrackAssociator
from aeroact.perception.camera_motion import NO_MOTION, CameraMotionEstimator, transform_poses
from aeroact.perception.concurrency import start_task
from aeroact.perception.crop_scheduling import CropPlan, CropScheduler
from aeroact.perception.inference import PersonDetector
from aeroact.perception.regions import create_context_region
from aeroact.perception.search import PersonSearch
from aeroact.perception.search_scheduling import SearchScheduler
from aeroact.perception.yolo import BATCH_SIZE, NO_POSES, ModelInput
from aeroact.skeleton.poses import Array, Poses, concatenate_poses
from aeroact.video.frame_buffer import FrameBuffer, Size

_IMMEDIATE_FACTOR = 1.15  # of `min_score`: such an unmatched detection is verified without waiting for a search
_MAX_CHUNK_SECONDS = 0.11  # a chunk ends with the frame that is this long after its first
_MAX_PLAN_SECONDS = 0.6  # a position that is predicted further ahead is rarely accurate enough
_SEARCH_LAG_SECONDS = 0.25  # for live frames; a search takes under half of it


@dataclass(eq=False)
class _FrameJob:
    """A `frame` at `time` seconds, with the camera `motion` since the previous one and the inference started for it."""

    frame: FrameBuffer
    time: float
    motion: Array
    total_motion: Array  # since the latest associated frame, when the job was created
    plan: CropPlan | None = None
    detections: "Future[dict[ModelInput, Poses]] | None" = None  # for `plan`
    search: "Future[Poses] | None" = None


@dataclass
class _BackgroundSearch:
    """The people in the frame at `time` seconds, and the camera `motion` from that frame to the latest one."""

    result: "Future[Poses]"
    time: float
    motion: Array


class Tracker:
    """Tracks the people in one video. A change of frame size ends all tracks."""

    def __init__(self, detector: PersonDetector, params: PerceptionParams) -> None:
        self._detector, self._params, self._associator = detector, params, TrackAssociator(params)
        self._search = PersonSearch(detector)
        self._frame_size: Size | None = None
        self._source = "input frame"

    def clear_tracks(self) -> None:
        """End all tracks and restart the schedules at the next frame. Track ids are not reused."""
        self._frame_size = None

    def update(self, frame: FrameBuffer, time: float) -> Poses:
        """Return the tracked poses in `frame` without delay. `time` is in seconds, and must increase from call to call.

        While people are tracked, searches run in the background, and their results join `_SEARCH_LAG_SECONDS` later.
        """
        self._associator.check_time(time)
        job = self._create_job(frame, time)
        if not len(self._associator.poses) or time - self._associator.time >= _SEARCH_LAG_SECONDS:
            job.search = self._start_search(job, job.motion)
            return self._complete_job(job)
        poses = self._complete_job(job)
        if search := self._start_search(job, NO_MOTION, is_background=True):
            self._background_searches.append(_BackgroundSearch(search, time, NO_MOTION))
        return poses

    def track_frames(
        self, frames: Iterable[tuple[FrameBuffer, float]], source: str
    ) -> Iterator[tuple[Poses, FrameBuffer, float]]:
        """Yield the tracked poses, the frame and the time for each item of `frames`, which is read two chunks ahead.

        The inference of a chunk starts before the previous chunk is associated, on crops at predicted positions.
        Errors name `source`.
        """
        self._source = source
        pending: list[_FrameJob] = []
        chunk: list[_FrameJob] = []
        for frame, time in frames:
            if frame.size != self._frame_size:
                yield from self._complete_jobs([*pending, *chunk])
                pending, chunk = [], []
                yield self.update(frame, time), frame, time
                continue
            chunk.append(job := self._create_job(frame, time))
            job.total_motion = _compose_motions([*pending, *chunk])
            job.search = self._start_search(job, job.total_motion)
            if len(chunk) == BATCH_SIZE or time - chunk[0].time >= _MAX_CHUNK_SECONDS:
                self._start_crops(chunk)
                yield from self._complete_jobs(pending)
                pending, chunk = chunk, []
        self._start_crops(chunk)
        yield from self._complete_jobs([*pending, *chunk])

    def _create_job(self, frame: FrameBuffer, time: float) -> _FrameJob:
        if frame.size != self._frame_size:
            limits.check_frame_size(self._describe_frame(time), *frame.size)
            self._detector.start_loading()
            self._associator.clear_tracks()
            self._frame_size, self._camera = frame.size, CameraMotionEstimator(frame.size)
            has_compact_detector = self._detector.compact_detector is not None
            self._crop_scheduler = CropScheduler(frame.size, has_compact_detector)
            self._search_scheduler = SearchScheduler(frame.size, self._params, has_compact_detector)
            self._background_searches: deque[_BackgroundSearch] = deque()
        motion = self._camera.update(frame, self._associator.poses.box)
        return _FrameJob(frame, time, motion, motion)

    def _start_search(self, job: _FrameJob, track_motion: Array, is_background: bool = False) -> "Future[Poses] | None":
        """Start the searches that are due in the frame of `job`, to which `track_motion` leads from the tracks."""
        predict_poses = cache(partial(self._associator.predict_poses, job.time, track_motion))
        tracks = self._associator.tracks
        regions = self._search_scheduler.get_due_regions(job.frame, job.time, job.motion, tracks, predict_poses)
        if not regions:
            return None
        frame = job.frame.copy() if is_background else job.frame  # the caller may reuse its array for the next frame
        return start_task(self._search.search_regions, frame, regions, predict_poses())

    def _start_crops(self, chunk: list[_FrameJob]) -> None:
        jobs = [job for job in chunk if job.time - self._associator.time <= _MAX_PLAN_SECONDS]
        inputs = []
        for job in jobs:
            job.plan = self._crop_scheduler.plan_regions(self._associator.tracks, job.time, job.total_motion)
            inputs += [(job.frame, region) for region in job.plan.regions]
        detections = start_task(self._detector.detect_in_frames, inputs)
        for job in jobs:
            job.detections = detections

    def _complete_jobs(self, jobs: list[_FrameJob]) -> Iterator[tuple[Poses, FrameBuffer, float]]:
        return ((self._complete_job(job), job.frame, job.time) for job in jobs)

    def _complete_job(self, job: _FrameJob) -> Poses:
        """Wait for the inference of `job`, run what it lacks, and return the tracked poses of its frame."""
        frame, time, associator, scheduler = job.frame, job.time, self._associator, self._crop_scheduler
        associator.begin_frame(time, frame.size, partial(compute_appearance_descriptor, frame), job.motion)
        plan = job.plan or scheduler.plan_regions(associator.tracks, time)
        regions, probes = scheduler.get_due_regions(associator.tracks, time, plan)
        prefetched = job.detections.result() if job.detections else {}
        detections = self._detector.detect_people(frame, regions, probes, prefetched=prefetched)
        unmatched = associator.match_detections(detections, associator.tracks)
        self._rematch_tracks(frame, time)
        if job.search:
            associator.add_detections(associator.remove_matched_people(job.search.result()))
        if len(unmatched) and len(
            unmatched := unmatched[unmatched.score >= self._params.min_score * _IMMEDIATE_FACTOR]
        ):
            associator.add_detections(self._search.verify_detections(frame, unmatched, associator.matched_poses))
        for poses in self._join_background_searches(job):
            associator.add_detections(self._search.relocate_poses(frame, poses, associator.matched_poses))
        limits.check_person_count(self._describe_frame(time), len(poses := associator.end_frame()))
        return poses

    def _describe_frame(self, time: float) -> str:
        return f"{self._source}: at {time:.1f} s"

    def _rematch_tracks(self, frame: FrameBuffer, time: float) -> None:
        """Retry, with more context, the scheduled tracks whose crop gave no match or an unusually weak one."""
        associator, scheduler, detector = self._associator, self._crop_scheduler, self._detector
        if compact := detector.compact_detector:
            other_poses = associator.get_other_matches(tracks := associator.get_weak_tracks())
            predictions = concatenate_poses([NO_POSES, *(track.predict_pose(time) for track in tracks)])
            detections = compact.follow_people(frame, predictions, self._params.min_score, other_poses)
            associator.match_small_boxes(detections, tracks)
        tracks = [track for track in associator.get_doubtful_tracks() if scheduler.is_scheduled(track, time)]
        if tracks := [track for track in tracks if not compact or track in associator.unmatched_tracks]:
            regions = [scheduler.create_retry_region(track, time) for track in tracks]
            associator.rematch_detections(detector.detect_people(frame, regions), tracks)
        if detector.has_separate_detector:
            tracks = [track for track in associator.unmatched_tracks if scheduler.is_scheduled(track, time)]
            regions = [create_context_region(x.predict_extent_box(time), 1, x.quarter_turns) for x in tracks]
            detections = detector.detect_people(frame, regions, (), associator.matched_poses, use_detection_model=True)
            associator.match_boxes(detections, tracks)

    def _join_background_searches(self, job: _FrameJob) -> Iterator[Poses]:
        """Yield the people that each search of `_SEARCH_LAG_SECONDS` ago found, moved to the frame of `job`."""
        searches = self._background_searches
        for search in searches:
            search.motion = job.motion @ search.motion
        while searches and job.time - searches[0].time >= _SEARCH_LAG_SECONDS:
            search = searches.popleft()
            yield transform_poses(search.motion, search.result.result())


def _compose_motions(jobs: list[_FrameJob]) -> Array:
    """Return the camera motion across all `jobs`."""
    return reduce(lambda total, x: x @ total, (job.motion for job in jobs if job.motion is not NO_MOTION), NO_MOTION)
