"""A grid of frames before and after preprocessing, for visual inspection of the filters."""

from pathlib import Path

import numpy as np

from aeroact.params import PreprocessParams
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Poses
from aeroact.utils.files import write_bytes
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.preprocess import preprocess_frame
from aeroact.video.reader import VideoReader
from aeroact.video.views import WEATHER_VIEWS, ViewTransform
from aeroact.video.writer import downscale_image, encode_jpeg

_COLUMN_COUNT = 6
_CELL_SIZE = 240


def write_contact_sheet(videos: list[Path], params: PreprocessParams, views: list[str], path: Path) -> None:
    """Write to `path` the first frames of some `videos`: raw, filtered by `params`, and in the weather `views`."""
    views = [name for name in WEATHER_VIEWS if name in views]
    no_tracks = Poses.empty(COCO17).to_tracks(0, 0)
    videos = videos[:: max(1, len(videos) // _COLUMN_COUNT)][:_COLUMN_COUNT]
    sheet = np.full(((2 + len(views)) * _CELL_SIZE, max(1, len(videos)) * _CELL_SIZE, 3), 32, np.uint8)
    for column, video_path in enumerate(videos):
        with VideoReader(video_path) as video:
            frame = video.read_first_frame()
        view_images = [ViewTransform(name, column, video.size, no_tracks)(frame) for name in views]
        filtered = [preprocess_frame(FrameBuffer(image), params).image for image in [frame.image, *view_images]]
        for row, image in enumerate([frame.image, *filtered]):
            thumbnail = downscale_image(image, _CELL_SIZE / max(video.size))
            height, width = thumbnail.shape[:2]
            top, left = row * _CELL_SIZE + (_CELL_SIZE - height) // 2, column * _CELL_SIZE + (_CELL_SIZE - width) // 2
            sheet[top : top + height, left : left + width] = thumbnail
    write_bytes(path, encode_jpeg(sheet))
