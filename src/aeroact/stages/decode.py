"""Each video's frame size, or why it cannot be read, and a check of its spans' times."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeroact.datasets.labels.skipped import warn_skipped
from aeroact.datasets.labels.span_times import END_TOLERANCE_SECONDS, check_span_times, group_timed_spans
from aeroact.datasets.manifest import Clip, Span
from aeroact.errors import AeroactError
from aeroact.params import Params
from aeroact.project import paths
from aeroact.utils.cache import read_entry, write_entry
from aeroact.utils.hashing import compute_cache_key
from aeroact.utils.source_digest import hash_imported_code
from aeroact.utils.system import track_progress
from aeroact.utils.tables import read_table, write_table
from aeroact.video.reader import VideoReader

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class IndexedVideo(Clip):
    """A video with what its header and first frame show. `min_seconds` is a lower bound of its last frame's time."""

    width: int = 0
    height: int = 0
    min_seconds: float = 0.0
    damage: str | None = None

    @property
    def is_readable(self) -> bool:
        """Whether the first frame can be decoded. Otherwise, `damage` gives the cause."""
        return self.width > 0


def run(params: Params) -> None:
    """Write the table of the manifest's videos, and check their spans' times. No value in `params` affects it."""
    clips = track_progress(read_table(Clip, paths.VIDEOS), "decode", "video")
    videos = [IndexedVideo(**vars(clip), **_probe_video(clip, _read_header)) for clip in clips]
    for video in videos:
        if not video.is_readable:
            logger.warning("skipped %s: %s", video.path, video.damage)
    if videos and not any(video.is_readable for video in videos):
        raise AeroactError(f"none of the {len(videos)} videos can be read")
    _check_spans(videos)
    write_table(paths.FRAME_INDEX, videos)


def list_readable_videos() -> list[IndexedVideo]:
    """Return the videos in the table whose first frame can be decoded."""
    return [video for video in read_table(IndexedVideo, paths.FRAME_INDEX) if video.is_readable]


def _check_spans(videos: list[IndexedVideo]) -> None:
    """Check the manifest's times against `videos`, except the damaged ones, whose real length is unknown."""
    spans_by_clip, overruns = group_timed_spans(read_table(Span, paths.SPANS) if videos else []), []
    for video in track_progress(videos, "label times", "video"):
        spans = spans_by_clip.get(video.name, [])
        if video.damage or all(_is_within(span, video.min_seconds) for span in spans):
            continue
        if not (probe := _probe_video(video, _read_timestamps))["damage"]:
            check_span_times(spans, times := probe["times"])
            if (end := max(span.end or 0 for span in spans)) > times[-1] + END_TOLERANCE_SECONDS:
                overruns.append(f"{video.name} ({end:g} s of {times[-1]:.1f} s)")
    warn_skipped("labels", "spans are cut at the end of their video", overruns)


def _is_within(span: Span, seconds: float) -> bool:
    """Return whether `span` passes every check in any video whose last frame is at `seconds` or later."""
    return max(span.start or 0, span.at or 0, (span.end or 0) - END_TOLERANCE_SECONDS) <= seconds


def _read_header(video: VideoReader) -> dict[str, object]:
    return {"width": video.width, "height": video.height, "min_seconds": video.get_min_seconds()}


def _read_timestamps(video: VideoReader) -> dict[str, object]:
    return {"times": video.read_timestamps().round(6).tolist()}


def _probe_video(clip: Clip, read_fields: Callable[[VideoReader], dict[str, object]]) -> dict[str, Any]:
    """Return the `damage` of `clip` and, if it can be opened, the result of `read_fields`. The result is cached."""
    key = compute_cache_key(clip.fingerprint, read_fields.__name__, hash_imported_code(Path(__file__)))
    if content := read_entry(cached_path := paths.get_cache_path("frames") / f"{key}.json"):
        return json.loads(content)
    path = paths.get_root() / clip.path
    try:
        with VideoReader(path) as video:
            fields = read_fields(video) | {"damage": video.damage}
    except AeroactError as error:
        if not path.exists():  # an unmounted disk must not be cached as damage
            raise
        fields = {"damage": str(error).removeprefix(f"{path}: ")}
    write_entry(cached_path, json.dumps(fields).encode())
    return fields
