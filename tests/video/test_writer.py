import subprocess

import numpy as np
import pytest

from aeroact.video.reader import VideoReader
from aeroact.video.writer import open_video_writer
from tests.support.programs import require_program


@pytest.mark.parametrize("live", [False, True])
def test_writer_tags_colour_space_that_it_encodes(tmp_path, live):
    with open_video_writer(path := tmp_path / "a.mp4", 64, 48, 15, live) as write_frame:
        write_frame(np.full((48, 64, 3), (20, 220, 60), np.uint8), 0)
    command = [require_program("ffmpeg"), "-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    result = subprocess.run(command, capture_output=True, check=True)
    assert b"yuv420p(tv, bt709, progressive)" in result.stderr
    np.testing.assert_allclose(list(result.stdout[:3]), (20, 220, 60), atol=4)


def test_writer_pads_image_of_other_aspect_ratio(tmp_path):
    with open_video_writer(tmp_path / "a.mp4", 64, 32, 15) as write_frame:
        write_frame(np.full((64, 64, 3), 255, np.uint8), 0)
    with VideoReader(tmp_path / "a.mp4") as video:
        assert np.flatnonzero(video.read_first_frame().image[16, :, 1] > 128).tolist() == list(range(16, 48))
