"""Encoding frames as H.264 video with their own timestamps, or as JPEG."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from aeroact.errors import AeroactError
from aeroact.skeleton.poses import Array
from aeroact.utils.files import write_atomically
from aeroact.video.container import open_container

_TIME_BASE = Fraction(1, 90_000)
_SUFFIXES = (".mp4", ".mov", ".mkv")
_ENCODER_OPTIONS = {"preset": "veryfast", "crf": "20"}
_LIVE_ENCODER_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "g": "30", "threads": "1"}
_LIVE_MUXER_OPTIONS = {"movflags": "frag_keyframe+empty_moov", "flush_packets": "1"}
_BT709 = 1  # in FFmpeg's enumerations of matrices, primaries and transfer functions
_SOURCE_PREFIX = "aeroact source "

FrameWriter = Callable[[Array, float], None]


def downscale_image(image: Array, scale: float) -> Array:
    """Return `image` resized by `scale`. Repeated halving is as smooth as area averaging, and several times faster."""
    size = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    while image.shape[1] >= 2 * size[0] and len(image) > 1:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size)


def encode_jpeg(image: Array) -> bytes:
    """Return the RGB `image` as a JPEG file's content."""
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def check_video_suffix(path: Path) -> None:
    """Raise `AeroactError` unless `path` has the suffix of a supported output format."""
    if path.suffix.lower() not in _SUFFIXES:
        raise AeroactError(f"{path}: the name of an output video must end in {', '.join(_SUFFIXES)}")


def read_video_source_ids(path: Path) -> list[str]:
    """Return the `source_id` that `open_video_writer` recorded in the file at `path`, if any."""
    with suppress(AeroactError), open_container(path) as container:
        comment = container.metadata.get("comment") or container.metadata.get("COMMENT", "")
        return [comment.removeprefix(_SOURCE_PREFIX)] if comment.startswith(_SOURCE_PREFIX) else []
    return []


def _pad_to_aspect_ratio(image: Array, aspect_ratio: float) -> Array:
    height, width = image.shape[:2]
    x, y = max(0, round(height * aspect_ratio) - width) // 2, max(0, round(width / aspect_ratio) - height) // 2
    return cv2.copyMakeBorder(image, y, y, x, x, cv2.BORDER_CONSTANT) if x or y else image


@contextmanager
def open_video_writer(
    path: Path, width: int, height: int, frame_rate: float, live: bool = False, source_id: str | None = None
) -> Iterator[FrameWriter]:
    """Yield a function that appends an RGB image, fitted into `width` x `height`, to `path` at a time in seconds.

    `frame_rate` is nominal. A `live` video is not reproducible, so it is written directly to `path`, in fragments that
    survive a power loss. `source_id` is recorded for `read_video_source_ids`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        nullcontext(path) if live else write_atomically(path) as output_path,
        av.open(str(output_path.absolute()), "w", container_options=_LIVE_MUXER_OPTIONS if live else {}) as container,
    ):
        container.metadata.update({"comment": _SOURCE_PREFIX + source_id} if source_id else {})
        rate = Fraction(frame_rate).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, dict(_LIVE_ENCODER_OPTIONS if live else _ENCODER_OPTIONS))
        encoder = stream.codec_context
        encoder.width, encoder.height = width + width % 2, height + height % 2  # 4:2:0 requires even sizes
        encoder.pix_fmt, encoder.time_base = "yuv420p", _TIME_BASE
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        encoder.color_range, reformatter = ColorRange.MPEG, VideoReformatter()

        def write_frame(image: Array, time: float) -> None:
            frame = av.VideoFrame.from_ndarray(_pad_to_aspect_ratio(image, width / height), format="rgb24")
            frame = reformatter.reformat(
                frame,
                encoder.width,
                encoder.height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            frame.pts, frame.time_base = round(time / _TIME_BASE), _TIME_BASE
            container.mux(stream.encode(frame))

        yield write_frame
        container.mux(stream.encode())
