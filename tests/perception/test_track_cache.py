import logging
import os
import shutil
import sys

import polars as pl
import pytest

import aeroact
from aeroact.api.frames import create_pose_pipeline
from aeroact.labeller.pose_worker import PoseWorker
from aeroact.perception.extraction import hash_extraction_code
from aeroact.perception.track_cache import TrackCache
from aeroact.utils.cache import write_entry
from tests.support.programs import wait_until
from tests.support.projects import ROOT, run_command
from tests.support.synthetic_skeletons import synthesise_gestures, write_tracks
from tests.support.synthetic_video import render_action, write_video


def test_cache_path_depends_on_weights_settings_and_view(pose_pipeline, tmp_path):
    weights = shutil.copy(pose_pipeline.model_files["pose.onnx"], tmp_path / "a.onnx")
    caches = [TrackCache(create_pose_pipeline(weights=weights))]
    with weights.open("ab") as file:
        file.write(b"\x32\x01x")  # an ONNX doc_string field
    caches += [TrackCache(create_pose_pipeline(weights=weights, rate=rate)) for rate in (None, 10)]
    assert len({cache.get_path("video", view) for cache in caches for view in (None, "haze")}) == 6


@pytest.mark.parametrize(
    ("module", "addition", "is_invalidated"),
    [
        ("perception/tracker.py", '# A comment.\n"""A docstring."""', False),
        ("video/stream.py", "TIMEOUT = 1", False),
        ("recognition/debouncer.py", "TIMEOUT = 1", False),
        ("perception/tracker.py", "TIMEOUT = 1", True),
        ("video/frame_buffer.py", "TIMEOUT = 1", True),
    ],
)
def test_only_extraction_code_invalidates_cache(tmp_path, module, addition, is_invalidated):
    shutil.copytree(ROOT / "src/aeroact", tmp_path / "aeroact", ignore=shutil.ignore_patterns("pretrained"))
    with (tmp_path / "aeroact" / module).open("a") as file:
        file.write(f"\n{addition}\n")
    script = "from aeroact.perception.extraction import hash_extraction_code; print(hash_extraction_code())"
    digest = run_command(sys.executable, "-c", script, env=os.environ | {"PYTHONPATH": str(tmp_path)}).stdout.strip()
    assert (digest != hash_extraction_code()) == is_invalidated


def test_extract_reuses_tracks_from_labeller(track_cache_directory, tmp_path, caplog):
    videos = [write_video(tmp_path / f"{seed}.mp4", render_action("lean", seed)) for seed in (70, 71)]
    job = PoseWorker(None).get_job(videos[0])
    wait_until(lambda: job.is_done)
    with caplog.at_level(logging.INFO, "aeroact"):
        aeroact.extract(videos, tmp_path / "both.parquet")
    assert "1 of 2 videos are cached" in caplog.text
    assert len(list(track_cache_directory.iterdir())) == 2
    aeroact.extract(videos[0], tmp_path / "first.parquet")
    assert (
        pl.read_parquet(tmp_path / "both.parquet")
        .filter(clip="70.mp4")
        .equals(pl.read_parquet(tmp_path / "first.parquet"))
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content[:1000] + bytes(20) + content[1020:],
        lambda content: content.replace(b'"frames":15', b'"frames":14'),
    ],
    ids=["truncated", "rows", "header"],
)
def test_get_path_deletes_damaged_store(pose_pipeline, track_cache_directory, damage):
    path = write_tracks(TrackCache(pose_pipeline).get_path("video"), {"": synthesise_gestures(("flap", 1))})
    assert TrackCache(pose_pipeline).get_path("video").is_file()
    path.write_bytes(damage(path.read_bytes()))
    assert not TrackCache(pose_pipeline).get_path("video").exists()


def test_track_cache_keeps_stores_above_limit_until_released(pose_pipeline, tmp_path, monkeypatch):
    monkeypatch.setenv("AEROACT_CACHE", str(tmp_path))
    monkeypatch.setenv("AEROACT_CACHE_GB", "0")
    cache = TrackCache(pose_pipeline)
    paths = [write_tracks(cache.get_path(name), {"": synthesise_gestures(("flap", 1))}) for name in "ab"]
    write_entry(tmp_path / "text" / f"{0:024}.npy", b"causes an eviction")
    assert all(path.is_file() for path in paths)
    del cache
    assert not any((tmp_path / "tracks").iterdir())


def test_extract_finishes_with_more_videos_than_cache_limit(pose_pipeline, tmp_path, monkeypatch):
    monkeypatch.setenv("AEROACT_CACHE", str(tmp_path))
    monkeypatch.setenv("AEROACT_CACHE_GB", "0")
    videos = [write_video(tmp_path / f"{seed}.mp4", render_action("lean", seed, 0.2)) for seed in range(2)]
    aeroact.extract(videos, tmp_path / "out.parquet", weights=pose_pipeline.model_files["pose.onnx"])
    assert pl.read_parquet(tmp_path / "out.parquet")["clip"].n_unique() == 2
    assert not any((tmp_path / "tracks").iterdir())
