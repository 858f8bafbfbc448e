"""From one video to a skeleton store."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aeroact.errors import AeroactError
from aeroact.perception.pipeline import PosePipeline
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Poses, Tracks
from aeroact.skeleton.store import ClipInfo, StoreReader, StoreWriter, open_store_writer
from aeroact.utils.source_digest import (
    PACKAGE_DIRECTORY,
    cache_until_source_changes,
    find_imported_modules,
    hash_source,
)
from aeroact.video.frame_buffer import Size
from aeroact.video.reader import Frame, VideoPart, VideoReader
from aeroact.video.views import ViewTransform

logger = logging.getLogger(__name__)

PROGRESS_STEPS = 100  # for each task


@dataclass(frozen=True)
class ViewConfig:
    """The arguments of a `ViewTransform`, whose clean tracks are in the store at `clean_path`."""

    name: str
    seed: int
    size: Size
    clean_path: Path

    def create_transform(self) -> ViewTransform:
        """Read the clean tracks, and return the transform."""
        return ViewTransform(self.name, self.seed, self.size, StoreReader(self.clean_path).read_single_clip()[1])


@dataclass(frozen=True)
class ExtractionTask:
    """The tracks in `view` of the video at `video_path`, flipped if `mirror`, to be stored at `output_path`.

    If the task `is_optional`, a video that cannot be opened gives a warning instead of an error. With the store
    `tracks_path`, only the top-down model runs, on the boxes in that store. `part` restricts the frames.
    """

    video_path: Path
    output_path: Path
    view: ViewConfig | None = None
    mirror: bool = False
    is_optional: bool = False
    tracks_path: Path | None = None
    part: VideoPart | None = None

    def __str__(self) -> str:
        return str(self.video_path)


@cache
@cache_until_source_changes
def hash_extraction_code() -> str:
    """Return a digest of the code that determines the tracks of a video file."""
    packages = [PACKAGE_DIRECTORY / name for name in ("perception", "engines", "video", "skeleton")]
    return hash_source(path for path in find_imported_modules(Path(__file__)) if path.parent in packages)


def extract_frames(
    pipeline: PosePipeline,
    video: VideoReader,
    store: StoreWriter,
    clip: str = "",
    show_progress: bool = False,
    view: ViewTransform | None = None,
    tracks: Tracks | None = None,
) -> Iterator[tuple[Frame, Poses]]:
    """Yield each frame of `video` with its poses from `pipeline` in `view`, and add them to `store` as `clip`.

    With `tracks`, only the top-down model runs, on their boxes.
    """
    if tracks is None:
        frames = pipeline.process_video(video, show_progress, view)
    else:
        frames = pipeline.estimate_keypoints(video, tracks, view)
    frame_count = 0
    for frame, poses in frames:
        store.add_rows(clip, poses.to_tracks(frame.index, frame.time))
        frame_count += 1
        yield frame, poses
    store.clips[clip] = ClipInfo(
        width=video.width, height=video.height, frames=frame_count, seconds=video.seconds, damage=video.damage
    )


def run_extraction(pipeline: PosePipeline, task: ExtractionTask, report_progress: Callable[[int], object]) -> None:
    """Run `task` with `pipeline`, and call `report_progress` with increments that add up to `PROGRESS_STEPS`."""
    step = 0
    try:
        video = VideoReader(task.video_path, mirror=task.mirror, part=task.part)
    except AeroactError as error:
        if not task.is_optional:
            raise
        logger.warning("skipped %s", error)
    else:
        with video, open_store_writer(task.output_path, COCO17) as store:
            view = task.view.create_transform() if task.view else None
            tracks = StoreReader(task.tracks_path).read_single_clip()[1] if task.tracks_path else None
            frames = extract_frames(pipeline, video, store, view=view, tracks=tracks)
            expected_count = video.estimate_frame_count(pipeline.params.rate)
            for index, _ in enumerate(frames):
                if index < expected_count and (increment := PROGRESS_STEPS * index // expected_count - step):
                    report_progress(increment)
                    step += increment
    report_progress(PROGRESS_STEPS - step)
