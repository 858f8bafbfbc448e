"""Killed processes, a full disk, and many processes, all real and on loopback."""

import os
import resource
import secrets
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

import aeroact
from aeroact.models.classifier import ActionClassifier
from aeroact.utils.tables import write_table
from tests.support.programs import Process, find_free_port, wait_until
from tests.support.projects import Project, run_command
from tests.support.synthetic_skeletons import create_sample_set
from tests.support.synthetic_video import render_action, write_video


@pytest.fixture(scope="module")
def extraction(tmp_path_factory, _pose_pipeline):
    """Videos, and their store from an uninterrupted process."""
    directory = tmp_path_factory.mktemp("videos")
    videos = [write_video(directory / f"{i}.mp4", render_action("lean", i, seconds=4)) for i in range(6)]
    aeroact.extract(videos, directory / "expected.parquet")
    return videos, directory / "expected.parquet"


def assert_same_store(actual, expected):
    assert pl.read_parquet(actual).equals(pl.read_parquet(expected))
    assert pl.read_parquet_metadata(actual)["aeroact"] == pl.read_parquet_metadata(expected)["aeroact"]


def test_killed_extraction_resumes_and_repeats_only_changed_videos(extraction, track_cache_directory, tmp_path):
    videos, output_path = [shutil.copy(video, tmp_path) for video in extraction[0]], tmp_path / "out.parquet"
    write_video(Path(videos[0]), render_action("stand", seed=0))
    with Process("aeroact", "extract", *videos, "--out", output_path):
        wait_until(lambda: len(list(track_cache_directory.glob("[!.]*"))) >= 2)
    cached_count = len(list(track_cache_directory.glob("[!.]*")))
    assert not output_path.exists()
    shutil.copy(extraction[0][0], tmp_path)
    result = run_command("aeroact", "extract", *videos, "--out", output_path)
    assert f"{cached_count - 1} of 6 videos are cached" in result.stderr
    assert_same_store(output_path, extraction[1])


@pytest.mark.parametrize("command", ["extract {video} --out {out}.parquet", "recognize {video} --video {out}.mp4"])
def test_full_disk_gives_one_line_and_keeps_existing_file(extraction, tmp_path, command):
    *arguments, output_path = command.format(video=extraction[0][0], out=tmp_path / "out").split()
    Path(output_path).write_text("old")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    result = run_command("aeroact", *arguments, output_path, "--overwrite", check=False, preexec_fn=limit_file_size)
    assert result.returncode == 1
    assert "File too large" in result.stderr and "Traceback" not in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.fixture
def cluster(monkeypatch):
    """Ray's head, with two workers. Without a cluster file in its home, it queries cloud metadata services."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # its sockets need a short path
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it on loopback
        monkeypatch.setenv("RAY_worker_niceness", "0")  # at the default of 15, concurrent tests starve the workers
        monkeypatch.setenv("RAY_AUTH_MODE", "token")
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        options = f"--head --block --port={(port := find_free_port())} --num-cpus=2 --object-store-memory={2**27}"
        extra_options = ["--include-dashboard=false", "--disable-usage-stats", f"--temp-dir={home}"]
        with Process(
            "ray", "start", *options.split(), *extra_options, env=os.environ | {"HOME": home, "PYTHONUNBUFFERED": "1"}
        ) as head:
            wait_until(lambda: any("Ray runtime started" in line for line in head.stdout_lines))
            yield f"127.0.0.1:{port}", psutil.Process(head.pid)
            for process in psutil.Process(head.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def test_ray_gives_same_store_after_worker_is_killed(extraction, cluster, track_cache_directory, tmp_path):
    (address, head), output_path = cluster, tmp_path / "out.parquet"

    def find_busy_worker():
        with suppress(psutil.Error):
            return next(
                (p for p in head.children(recursive=True) if "ray::_extract_on_worker" in "".join(p.cmdline())), None
            )

    with Process("aeroact", "extract", *extraction[0], "--out", output_path, "--cluster", address) as driver:
        wait_until(lambda: list(track_cache_directory.glob("[!.]*")), timeout=200)
        wait_until(find_busy_worker).kill()
        assert driver.wait_for_exit() == 0, driver.stderr_lines
    assert_same_store(output_path, extraction[1])


def test_torchrun_gives_same_checkpoint_after_worker_is_killed(tmp_path):
    project = Project(tmp_path / "project")
    project.set_params("train", epochs=14, batch_size=16, msg_gcn={"width": 0.25})
    data, classes = create_sample_set(project.directory / "data")
    classes.write(project.directory / "data/manifest/classes.json")
    for name in ("init_from", "keypoints", "weights"):
        (project.directory / f"data/manifest/{name}.sha256").write_text("none")
    for name in ("recordings", "spans", "videos"):
        write_table(project.directory / f"data/manifest/{name}.parquet", [])
    np.save(project.directory / "data/text.npy", np.random.default_rng(0).normal(size=(3, 6, 8)).astype("f4"))
    options = f"--nproc-per-node 2 --max-restarts 1 --master-addr 127.0.0.1 --master-port {find_free_port()}"
    command = [sys.executable, "-m", "torch.distributed.run", *options.split(), "pipeline/train.py"]
    settings = {"cwd": project.directory, "env": os.environ | {"GLOO_SOCKET_IFNAME": "lo"}}
    checkpoint = project.directory / "data/model.safetensors"

    run_command(*command, **settings)
    expected = checkpoint.read_bytes()
    windows = [(data.get_windows(sample), classes.labels.index(sample.label)) for sample in data.get_samples("test")]
    classifier = ActionClassifier.load(checkpoint)
    assert all((classifier.predict(batch)[0].argmax(-1) == target).mean() > 0.8 for batch, target in windows)

    checkpoint.unlink()
    with Process(*command, **settings) as launcher:
        wait_until(lambda: list(project.directory.glob(".cache/training/[!.]*")), timeout=200)
        psutil.Process(launcher.pid).children()[-1].send_signal(signal.SIGKILL)
        assert launcher.wait_for_exit() == 0, launcher.stderr_lines
    assert any("resuming after epoch" in line for line in launcher.stderr_lines)
    assert checkpoint.read_bytes() == expected
