"""Codecs, containers, truncated files and image sequences."""

import shutil
from random import Random

import cv2
import numpy as np
import pytest

import aeroact
from aeroact.labeller.footage import FrameCache
from aeroact.skeleton.store import StoreReader
from aeroact.video.reader import VideoPart, VideoReader
from tests.support.programs import run_ffmpeg
from tests.support.synthetic_video import render_scene, write_video
from tests.support.video_variants import SPECIAL_VARIANTS, VIDEO_VARIANTS, create_video_variant

RATE = 5  # frames per second for the pose model, which takes most of the time


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    tilts = np.interp(range(120), [58, 62], [0, 1]) * (35 + 6 * np.sin(np.arange(120) / 5))
    frames = (render_scene((320, 240), (0, 160 + 2 * np.sin(n / 5), 120, 180, tilt)) for n, tilt in enumerate(tilts))
    return write_video(tmp_path_factory.mktemp("variants") / "original.mp4", frames, fps=30)


@pytest.fixture(scope="module")
def original_events(original, posture_bundle):
    return list(aeroact.recognize(original, posture_bundle, rate=RATE))


@pytest.fixture(scope="module", params=[*VIDEO_VARIANTS, *SPECIAL_VARIANTS])
def variant(request, original):
    return create_video_variant(original, original.parent, request.param)


def test_recognize_gives_same_events_for_variant(original_events, variant, posture_bundle, caplog):
    events = list(aeroact.recognize(variant, posture_bundle, rate=RATE))
    assert [(event.track, event.label) for event in events] == [(1, "stand"), (1, "lean")]
    for actual, expected in zip(events, original_events, strict=True):
        assert (actual.track, actual.label) == (expected.track, expected.label)
        assert (actual.start, actual.end) == pytest.approx((expected.start, expected.end), abs=0.21)
        assert actual.box == pytest.approx(expected.box, abs=15)
    assert "WARNING" not in caplog.text


def test_labeller_random_access_matches_sequential_read(variant):
    with VideoReader(variant) as video:
        frames = list(video.iter_frames())
    frame_cache = FrameCache(variant)
    np.testing.assert_allclose(frame_cache.timestamps, [frame.time for frame in frames], atol=1e-6)
    for index in [len(frames) - 1, *Random(0).sample(range(len(frames)), 6), 14, 13, 12, 11, 0, 1]:
        frame_cache._buffers.clear()
        assert np.array_equal(frame_cache.get_image(index, is_playing=True), frames[index].image), index


def test_part_has_the_frames_of_sequential_read(variant):
    with VideoReader(variant) as demuxed, VideoReader(variant) as decoded:
        timestamps, frames = demuxed.read_seekable_timestamps(), list(decoded.iter_frames())
    if timestamps is None:
        assert variant.suffix.lower() in (".avi", "") or variant.stem == "variable-rate"
        return
    with VideoReader(variant, part=VideoPart(range(77, 100), timestamps[77])) as video:
        for actual, expected in zip(video.iter_frames(), frames[77:100], strict=True):
            assert (actual.index, actual.time) == (expected.index, pytest.approx(expected.time))
            assert np.array_equal(actual.image, expected.image)
        assert not video.damage


def test_read_timestamps_starts_at_first_decodable_frame(original, tmp_path):
    content = create_video_variant(original, tmp_path, "late-start.ts").read_bytes()
    (path := tmp_path / "between-key-frames.ts").write_bytes(content[len(content) // 3 // 188 * 188 :])
    with VideoReader(path) as demuxed, VideoReader(path) as decoded:
        expected = [frame.time for frame in decoded.iter_frames()]
        np.testing.assert_allclose(demuxed.read_timestamps(), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["fragmented.mp4", "late-start.mkv", "late-start.ts", "mjpeg.avi", "frames"])
def test_reader_warns_and_yields_frames_of_truncated_video(original, tmp_path, name, caplog):
    path = create_video_variant(original, tmp_path, name)
    file = path / "img120.JPG" if path.is_dir() else path
    size = 0 if path.is_dir() else file.stat().st_size * 2 // 3 | 1  # odd, so never between two MPEG-TS packets
    file.write_bytes(file.read_bytes()[:size])
    with VideoReader(path) as video:
        assert 30 < len(list(video.iter_frames())) < 120
    assert f"{name}: damaged" in caplog.text


def test_reader_rejects_mp4_without_index(original, tmp_path):
    (tmp_path / "a.mp4").write_bytes(original.read_bytes()[:-3000])
    with pytest.raises(aeroact.AeroactError, match=r"a\.mp4: truncated before its index was written"):
        VideoReader(tmp_path / "a.mp4")


def test_extract_ignores_sidecar_files(original, tmp_path, caplog):
    names = ("DJI_1.MP4", "DJI_1.LRF", "._DJI_1.MP4", "DJI_1.SRT", ".DS_Store")
    aeroact.extract(sorted(shutil.copy(original, tmp_path / name) for name in names), tmp_path / "a.parquet", rate=2)
    assert list(StoreReader(tmp_path / "a.parquet").clips) == ["DJI_1.MP4"]
    assert "WARNING" not in caplog.text


def test_image_sequence_warns_of_default_rate_and_rejects_second_sequence(tmp_path, caplog):
    for name in ("a1.png", "a2.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((8, 8, 3), np.uint8))
    assert VideoReader(tmp_path).frame_rate == 30
    assert "WARNING" in caplog.text and "fps.txt" in caplog.text
    shutil.copy(tmp_path / "a1.png", tmp_path / "mask1.png")
    with pytest.raises(aeroact.AeroactError, match="more than one image sequence: a#, mask#"):
        VideoReader(tmp_path)


def test_reader_rejects_oversized_frames(tmp_path):
    run_ffmpeg("-f", "lavfi", "-i", "color=size=8400x8200", "-frames:v", 1, "-c:v", "mjpeg", tmp_path / "a.mov")
    with pytest.raises(aeroact.AeroactError, match=r"a\.mov: too large: frame size 8400 x 8200"):
        VideoReader(tmp_path / "a.mov")
