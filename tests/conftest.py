import gc
import os
import shutil
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
from filelock import FileLock
from hypothesis import settings

import aeroact  # noqa: F401 (disables telemetry before any library is imported)

ROOT = Path(__file__).parents[1]
os.environ.setdefault("AEROACT_WEIGHTS", str(ROOT / ".cache" / "test-weights"))
os.environ["PATH"] = os.pathsep.join(
    map(str, [Path(sys.executable).parent, ROOT / ".cache/tools/bin", *os.get_exec_path()])
)
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "DVC_ROOT"):
    os.environ.pop(name, None)

gc.set_threshold(100_000)  # with torch loaded, a full collection takes half a second
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run all tests that use `project` in one worker, so that it is built once."""
    for item in items:
        if "project" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("project"))


@pytest.fixture(scope="session", autouse=True)
def cache_directory(tmp_path_factory, build_once):
    """An empty cache: each test run converts the weights and encodes the text, as a first run does."""
    os.environ["AEROACT_CACHE"] = str(directory := tmp_path_factory.mktemp("cache"))
    for kind in ("onnx", "openvino"):  # the workers share these
        (directory / kind).symlink_to(build_once(kind, lambda _: None))
    return directory


@pytest.fixture(autouse=True)
def restore_global_state():
    """Undo a test's changes to the environment and to MLflow's tracking URI, on which no later test may depend."""
    with patch.dict(os.environ):
        yield
        if mlflow := sys.modules.get("mlflow"):
            mlflow.set_tracking_uri(None)


@pytest.fixture
def track_cache_directory(cache_directory):
    """The track cache, emptied. The previous entries are restored afterwards."""
    directory, backup = cache_directory / "tracks", cache_directory / "tracks-backup"
    directory.mkdir(exist_ok=True)
    directory.rename(backup)
    yield directory
    shutil.rmtree(directory, ignore_errors=True)
    backup.rename(directory)


@pytest.fixture(scope="session")
def real_data():
    """The directory of real footage and skeletons, which the repository may not contain."""
    directory = Path(os.environ.get("AEROACT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("no real data: set AEROACT_TEST_DATA")
    return directory


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    from tests.support.programs import launch_chromium

    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """A browser page. A script error or a Content Security Policy violation fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1400, "height": 850}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
    assert errors == []


@pytest.fixture(scope="session")
def unpack_dataset(real_data, build_once):
    return lambda name: build_once(name, partial(shutil.unpack_archive, real_data / "skeletons" / f"{name}.tar.xz"))


@pytest.fixture(scope="session")
def _pose_pipeline():
    from aeroact.api.frames import create_pose_pipeline

    return create_pose_pipeline()


@pytest.fixture
def pose_pipeline(_pose_pipeline):
    _pose_pipeline.reset()
    return _pose_pipeline


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """A function that returns the directory `name`, which `build(directory)` has filled in any one pytest worker."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def get_directory(name, build):
        with FileLock(root / f"{name}.lock"):
            if not (marker := root / f"{name}.done").exists():
                (root / name).mkdir()
                build(root / name)
                marker.touch()
        return root / name

    return get_directory


@pytest.fixture(scope="session")
def wheel_path(build_once):
    from tests.support.projects import run_command

    def build_wheel(directory):
        run_command("uv", "build", "--wheel", "--python", sys.executable, "--out-dir", directory, ROOT)

    return next(build_once("wheel", build_wheel).glob("*.whl"))


@pytest.fixture(scope="session")
def project(tmp_path_factory, wheel_path):
    """A finished project, run from the wheel on synthetic clips. Tests that change it work on a copy."""
    from tests.support.projects import Project

    return Project.from_synthetic_clips(tmp_path_factory.mktemp("project"), wheel_path)


@pytest.fixture(scope="session")
def gesture_bundle(build_once):
    """A bundle trained on stick figures that wave one arm or flap both."""
    from tests.support.synthetic_skeletons import train_bundle

    return build_once("gestures", train_bundle) / "bundle"


@pytest.fixture(scope="session")
def posture_bundle(build_once, _pose_pipeline):
    """A bundle that distinguishes the two actions of `render_action`."""
    from aeroact.skeleton.poses import concatenate_poses
    from aeroact.video.reader import VideoReader
    from tests.support.synthetic_skeletons import create_sample_set, train_bundle
    from tests.support.synthetic_video import render_action, write_video

    def extract_track(directory, label, seed):
        with VideoReader(write_video(directory / "clip.mp4", render_action(label, seed, 1.6))) as video:
            frames = _pose_pipeline.process_video(video)  # as the stage `detect` does
            return concatenate_poses([poses.to_tracks(frame.index, frame.time) for frame, poses in frames])

    def build_bundle(directory):
        create_clip = partial(extract_track, directory)
        train_bundle(directory, create_sample_set(directory, ("lean", "stand"), create_clip=create_clip))

    return build_once("postures", build_bundle) / "bundle"
