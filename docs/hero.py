"""Renders the README's animation: generated people, and the shipped classifier's events on their noisy skeletons."""

from copy import replace
from pathlib import Path
from random import Random

import cv2
import numpy as np

from aeroact.datasets.signals.book import ICAO_BOOK, load_everyday_variants, read_book
from aeroact.datasets.signals.pictures import draw_figure, write_gif
from aeroact.datasets.synthesis import camera
from aeroact.datasets.synthesis.activity import apply_gait, create_stance
from aeroact.datasets.synthesis.arms import compute_arm_directions
from aeroact.datasets.synthesis.body import BodyProportions, compute_joints
from aeroact.datasets.synthesis.segments import MotionSegment, create_segment
from aeroact.outputs.draw import draw_poses
from aeroact.recognition.bundle import Bundle
from aeroact.recognition.event_pipeline import EventPipeline
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array, Tracks, concatenate_poses

FPS, WIDTH, HEIGHT, HORIZON_Y = 12.5, 880, 340, 120
TIMESTAMPS = np.arange(0, 13, 1 / FPS)
BOOK = read_book(ICAO_BOOK)
ARM_COLOURS = {"left": (96, 110, 132), "right": (96, 110, 132)}
PEOPLE: list[tuple] = [  # signal names, where "" is rest; x and y in pixels; torso length; whether the person walks
    (["straight_ahead", "turn_left", "slow_down", "normal_stop", ""], 440, 190, 58, False),
    (["", "wingwalker", "wingwalker", "affirmative", ""], 740, 160, 34, False),
    ([""], 30 + 17 * TIMESTAMPS, 140, 22, True),
]


def synthesise_person(
    track: int, signals: list[str], x: Array | float, y: float, torso: float, is_walking: bool
) -> tuple[Array, Tracks]:
    """Return the exact joints in pixels, and the noisy `track`, of a person at (`x`, `y`) who gives `signals`."""
    rng, segments = np.random.default_rng(track), list[MotionSegment]()
    for name in signals:
        variant = BOOK.get_variants(name)[0] if name else load_everyday_variants()[0]
        segments.append(create_segment(name, variant, segments[-1].times[-1] + 0.6 if segments else 0, Random(1), 2.6))
    arms = compute_arm_directions(segments, TIMESTAMPS, rng, deviation_scale=0.4)
    stance = create_stance("stand", TIMESTAMPS, np.full(len(TIMESTAMPS), 1.3 if is_walking else 0), rng)
    if is_walking:
        stance, arms = apply_gait(stance, arms, TIMESTAMPS, 1, rng)
    points = camera.project_points(camera.to_camera_frame(compute_joints(BodyProportions(), arms, stance), 0.12, 0), 30)
    pixels = points * torso + np.stack(np.broadcast_arrays(x, np.full(len(TIMESTAMPS), y)), axis=-1)[:, None]
    keypoints = (pixels + rng.normal(0, 0.015 * torso, pixels.shape)).astype(np.float32)
    rows = Tracks.from_keypoints(TIMESTAMPS, keypoints, np.ones(keypoints.shape[:2], np.float32))
    return pixels, replace(rows, track=rows.track * track, box=rows.box + torso * np.array([-0.2, -0.3, 0.2, 0.2]))


def render_background() -> Array:
    """Return an RGB image of an airport apron."""
    image = np.full((HEIGHT, WIDTH, 3), (30, 38, 50), np.uint8)
    image[:HORIZON_Y] = (17, 24, 39)
    for bottom_x in (-500, 30, 850, 1400):
        top_x = WIDTH // 2 + (bottom_x - WIDTH // 2) // 5
        cv2.line(image, (top_x, HORIZON_Y), (bottom_x, HEIGHT), (48, 58, 72), 2, cv2.LINE_AA)
    return image


if __name__ == "__main__":
    joints, tracks = zip(*(synthesise_person(track, *person) for track, person in enumerate(PEOPLE, 1)), strict=True)
    rows, frames = concatenate_poses(list(tracks)), []
    events = [event for event in EventPipeline.from_bundle(Bundle.from_name(None)).replay_clip("", rows) if event.label]
    for index, poses in enumerate(rows.split_by_frame()):
        image, time = render_background(), round(TIMESTAMPS[index], 3)
        for pixels, (*_, torso, _) in zip(joints, PEOPLE, strict=True):
            draw_figure(image, pixels[index], torso, ARM_COLOURS)
        labels = {x.track: f"{x.label} {x.score:.2f}" for x in events if x.start <= time <= x.end}
        frames.append(draw_poses(image, poses, COCO17, labels))
    write_gif(Path(__file__).with_name("hero.gif"), frames, FPS, colour_count=48)
