"""An output replaces only what aeroact wrote from the same sources."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aeroact
from aeroact import AeroactError
from aeroact.skeleton.store import StoreReader
from aeroact.utils.overwrite import identify_source
from tests.support.projects import ROOT
from tests.support.synthetic_video import render_action, write_video


@pytest.fixture
def videos(tmp_path):
    return [write_video(tmp_path / f"{seed}.mp4", render_action("lean", seed, seconds=0.3)) for seed in range(3)]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_annotated_video_replaces_only_copy_of_same_source(videos, tmp_path, suffix):
    output_path = tmp_path / f"annotated{suffix}"
    for _ in range(2):
        list(aeroact.recognize(videos[0], video=output_path))
    content = output_path.read_bytes()
    with pytest.raises(AeroactError, match="was written from other sources"):
        aeroact.recognize(videos[1], video=output_path)
    assert output_path.read_bytes() == content
    list(aeroact.recognize(videos[1], video=output_path, overwrite=True))
    assert output_path.read_bytes() != content


def test_annotated_video_never_replaces_footage(videos, tmp_path):
    contents = [video.read_bytes() for video in videos]
    with pytest.raises(AeroactError, match=r"0\.mp4: exists"):
        aeroact.recognize(videos[1], video=videos[0])
    (tmp_path / "link.mp4").hardlink_to(videos[1])
    with pytest.raises(AeroactError, match="would overwrite its source"):
        aeroact.recognize(videos[1], video=tmp_path / "link.mp4", overwrite=True)

    events = aeroact.recognize(videos[1], video=tmp_path / "late.mp4")
    shutil.copy(videos[2], tmp_path / "late.mp4")
    with pytest.raises(AeroactError, match=r"late\.mp4: exists"):
        list(events)
    assert [path.read_bytes() for path in (*videos[:2], tmp_path / "late.mp4")] == contents


def test_extract_replaces_store_only_if_no_clip_is_lost(videos, tmp_path):
    output_path = tmp_path / "out.parquet"
    for sources in (videos[:1], videos[:1], videos[:2]):
        aeroact.extract(sources, output_path)
    shutil.copy(videos[2], videos[1])  # another flight under a reused name
    for sources in (videos[:1], videos[:2]):
        with pytest.raises(AeroactError, match="was written from other sources"):
            aeroact.extract(sources, output_path)
    assert list(StoreReader(output_path).clips) == ["0.mp4", "1.mp4"]
    aeroact.extract(videos[2], output_path, overwrite=True)
    assert list(StoreReader(output_path).clips) == ["2.mp4"]


def test_extract_keeps_store_without_recorded_sources(videos, tmp_path):
    output_path = shutil.copy(ROOT / "tests/golden/skeletons.parquet", tmp_path)
    with pytest.raises(AeroactError, match="exists; choose another name, or pass --overwrite"):
        aeroact.extract(videos, output_path)


def test_concurrent_extractions_to_one_store_do_not_disturb_each_other(videos, track_cache_directory, tmp_path):
    with ThreadPoolExecutor(2) as executor:
        list(executor.map(lambda _: aeroact.extract(videos, tmp_path / "out.parquet"), range(2)))
    assert [len(rows) for _, rows in StoreReader(tmp_path / "out.parquet")] == [4, 4, 4]


def test_write_store_replaces_only_same_clips(tmp_path):
    output_path, (first, second) = tmp_path / "a.parquet", np.random.default_rng(0).normal(size=(2, 5, 17, 2))
    for clips in ({"a": first}, {"a": first.tolist(), "b": second}):
        aeroact.write_store(output_path, clips, "coco17", frame_rate=15)
    with pytest.raises(AeroactError, match="was written from other sources"):
        aeroact.write_store(output_path, {"a": second}, "coco17", frame_rate=15)
    with pytest.raises(AeroactError, match="'coco' is not one of coco17, penn13, kinect20, ntu25"):
        aeroact.write_store(output_path, {"a": second}, "coco", frame_rate=15, overwrite=True)
    assert (StoreReader(output_path).layout.name, list(StoreReader(output_path).clips)) == ("coco17", ["a", "b"])


def test_source_id_follows_content_of_image_directory(tmp_path):
    for directory, content in {"a": b"1", "b": b"1", "c": b"2"}.items():
        (tmp_path / directory).mkdir()
        for index in range(20):
            (tmp_path / directory / f"{index}.bmp").write_bytes(content)
    assert identify_source(tmp_path / "a") == identify_source(tmp_path / "b") != identify_source(tmp_path / "c")
