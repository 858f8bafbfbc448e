"""Track confirmation on plain arrays."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact.params import PerceptionParams
from aeroact.perception.confirmation import TrackConfirmer
from aeroact.video.frame_buffer import FrameBuffer
from tests.support.synthetic_detections import create_detections

FPS = 16
CLUTTER = np.random.default_rng(0).integers(0, 255, (360, 640, 3), np.uint8)
WATER = np.full((360, 640, 3), (20, 90, 120), np.uint8)
SWIMMER = WATER.copy()
SWIMMER[160:200, 312:328] = 220, 170, 140


def create_frames(scores, image=CLUTTER):
    """Return the poses, frame and time of one track with each of `scores`; None is a frame without a detection."""
    rows = [create_detections(*[320] * (score is not None), score=score or 0, length=40) for score in scores]
    return [(replace(poses, track=poses.track + 1), FrameBuffer(image), n / FPS) for n, poses in enumerate(rows)]


@pytest.mark.parametrize(
    ("scores", "image", "detector", "expected_count"),
    [
        pytest.param([0.5] * 16, CLUTTER, None, 16, id="steady"),
        pytest.param([0.6] + [0.25] * 15, CLUTTER, None, 0, id="one high score"),
        pytest.param([0.6, None] * 8, CLUTTER, None, 0, id="intermittent"),
        pytest.param([0.9] + [0.25] * 15, CLUTTER, None, 16, id="certain once"),
        pytest.param([0.5] * 2, CLUTTER, None, 2, id="video shorter than trial"),
        pytest.param([0.6] + [0.25] * 15, SWIMMER, None, 16, id="object on open background"),
        pytest.param([0.6] + [0.25] * 15, WATER, None, 0, id="open background alone"),
        pytest.param([0.6] + [0.25] * 15, CLUTTER, "sea.pt", 16, id="separate detector"),
    ],
)
def test_file_reports_all_rows_of_confirmed_track_and_none_of_others(scores, image, detector, expected_count):
    results = list(TrackConfirmer(PerceptionParams(detector=detector)).filter_frames(create_frames(scores, image)))
    assert (len(results), sum(map(len, results))) == (len(scores), expected_count)


@pytest.mark.parametrize(("start", "score", "expected"), [(0, 0.5, 0), (10, 0.5, 17), (10, 0.9, 10)])
def test_live_track_is_reported_after_trial_unless_certain_or_in_first_frames(start, score, expected):
    confirmer = TrackConfirmer(PerceptionParams())
    counts = [len(confirmer.filter_poses(*frame)) for frame in create_frames([None] * start + [score] * 16)]
    assert counts == [0] * expected + [1] * (start + 16 - expected)


@given(st.lists(st.none() | st.floats(0.1, 1), max_size=80))
def test_file_delay_is_bounded_by_trial(scores):
    frames = iter(create_frames(scores))
    for index, _ in enumerate(TrackConfirmer(PerceptionParams()).filter_frames(frames)):
        assert len(scores) - frames.__length_hint__() - index <= 8


@pytest.mark.parametrize(("overboard_index", "expected_range"), [(0, (48, 48)), (24, (17, 31)), (48, (0, 0))])
def test_crew_member_is_reported_only_after_leaving_boat(overboard_index, expected_range):
    frames = create_frames([0.9] * 48)
    aboard = [frame for _, frame, _ in frames[:overboard_index]]
    detector = SimpleNamespace(remove_crew=lambda frame, people: people[: int(frame not in aboard)])
    row_count = sum(map(len, TrackConfirmer(PerceptionParams(), detector).filter_frames(frames)))
    assert expected_range[0] <= row_count <= expected_range[1]
