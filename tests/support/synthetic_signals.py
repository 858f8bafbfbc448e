"""Skeletons of generated people who give marshalling signals."""

from random import Random

import numpy as np

from aeroact.datasets.signals.book import ICAO_BOOK, load_everyday_variants, read_book
from aeroact.datasets.synthesis import camera
from aeroact.datasets.synthesis.arms import compute_arm_directions
from aeroact.datasets.synthesis.body import BodyProportions, Stance, compute_joints
from aeroact.datasets.synthesis.segments import create_segment
from aeroact.skeleton.poses import Tracks

BOOK = read_book(ICAO_BOOK)
REST_VARIANT = load_everyday_variants()[0]
FRAME_RATE, TORSO_PIXELS = 15, 120


def chain_segments(labelled_variants, seed, seconds=None):
    """Return consecutive segments, 0.6 s apart, for the (label, variant) pairs in `labelled_variants`."""
    segments = []
    for label, variant in labelled_variants:
        start_time = segments[-1].times[-1] + 0.6 if segments else 0
        segments.append(create_segment(label, variant, start_time, Random(seed), seconds))
    return segments


def create_segments(*names):
    """Return a 2.4 s segment for each signal in `names`. An empty name is the rest pose."""
    return chain_segments([(name, BOOK.get_variants(name)[0] if name else REST_VARIANT) for name in names], 1, 2.4)


def synthesise_signaller(segments, track=1, position=(640, 400), from_behind=False):
    """Return the rows of the person `track`, who performs `segments` at the pixel `position`."""
    rng, times = np.random.default_rng(track), np.arange(0, segments[-1].times[-1], 1 / FRAME_RATE)
    arms = compute_arm_directions(segments, times, rng, 0.4)
    joints = compute_joints(BodyProportions(), arms, Stance.create_upright(len(times), np.pi * from_behind))
    keypoints = camera.project_points(camera.to_camera_frame(joints, 0.1, 0), 30) * TORSO_PIXELS + position
    confidence = np.ones(keypoints.shape[:2], np.float32)
    confidence[:, :3] = 0.1 if from_behind else 1
    noise = rng.normal(0, 0.005 * TORSO_PIXELS, keypoints.shape)
    return Tracks.from_keypoints(times, keypoints + noise, confidence, track)
