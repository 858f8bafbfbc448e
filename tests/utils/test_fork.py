import os
import subprocess
import sys

import numpy as np
import pytest

from aeroact import AeroactError
from aeroact.engines.engine import Engine
from aeroact.recognition.bundle import CLASSIFIER_FILE, SHIPPED_DIRECTORY
from aeroact.utils import fork
from tests.support.synthetic_skeletons import synthesise_gestures, write_tracks
from tests.support.synthetic_video import render_action, write_video

SCRIPT = """import multiprocessing, os, signal, sys
from pathlib import Path
import aeroact
from aeroact.video.reader import VideoReader

def process_source(source):
    events = list(aeroact.recognize(source))
    if source == video:
        with VideoReader(Path(source)) as reader:
            frame = next(iter(reader.iter_frames_with_progress("all", False)))
            return events, tracker(frame.image, 0).keypoints.round().tolist()
    return events

def run_in_pool(source):
    with multiprocessing.get_context("fork").Pool(1, signal.alarm, [100]) as pool:
        return pool.apply_async(process_source, [source]).get(timeout=90)

video, store = sys.argv[1:]
tracker = aeroact.PoseTracker()
expected = process_source(video)
tracker.reset()
assert expected[1] and run_in_pool(video) == expected
if not os.fork():
    signal.alarm(90)
    sys.exit()  # unlike a pool's worker, this runs the destructors
assert os.wait()[1] == 0
assert run_in_pool(store) == process_source(store)
try:
    run_in_pool(store)
except aeroact.AeroactError as error:
    print(error)
"""


def test_forked_pool_gives_same_results_or_names_spawn(tmp_path, pose_pipeline):
    video = write_video(tmp_path / "a.mp4", render_action("lean", 0, 0.2))
    store = write_tracks(tmp_path / "a.parquet", {"a": synthesise_gestures(("flap", 4))})
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", SCRIPT, video, store]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(f"{store}: polars cannot run") and "'spawn'" in result.stdout


def test_engine_names_spawn_if_parent_used_gpu(monkeypatch):
    engine = Engine(SHIPPED_DIRECTORY / CLASSIFIER_FILE)
    monkeypatch.setattr(fork, "_inherited_libraries", {"CUDA"})
    with pytest.raises(AeroactError, match="spawn"):
        engine(np.zeros(1))
    with pytest.raises(AeroactError, match="spawn"):
        Engine(SHIPPED_DIRECTORY / CLASSIFIER_FILE)
