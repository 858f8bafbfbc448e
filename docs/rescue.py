"""Renders the picture in search-and-rescue.md: a generated frame, and the people whom `maritime` reports in it."""

from pathlib import Path

import numpy as np

import aeroact
from aeroact.detectors.randomness import sample_noise
from aeroact.detectors.sprites import composite_sprite
from aeroact.detectors.swimmers import render_swimmer
from aeroact.outputs.draw import draw_poses
from aeroact.skeleton.layouts import COCO17
from aeroact.video.writer import encode_jpeg

WIDTH, HEIGHT = 880, 340
SWIMMERS = [(120, 250, 64), (300, 130, 30), (470, 220, 48), (610, 70, 18), (760, 170, 38)]  # x, y and length

if __name__ == "__main__":
    rng = np.random.default_rng(7)
    waves = 7 * sample_noise(rng, WIDTH, 40, 9) + 4 * sample_noise(rng, WIDTH, 9, 3)
    glints = (sample_noise(rng, WIDTH, 5, 2) + 0.6 * sample_noise(rng, WIDTH, 200, 80) - 2.7).clip(0, 0.25) * 700
    image = (np.array([52, 92, 104]) + (waves + glints)[:HEIGHT, :, None]).astype(np.float32)
    for x, y, length in SWIMMERS:
        sprite = render_swimmer(rng)
        composite_sprite(image, sprite, np.array([x, y], float), length / sprite.size.max(), np.eye(2))
    frame = image.clip(0, 255).astype(np.uint8)
    poses = aeroact.PoseTracker("maritime")(frame, 0)
    labels = {int(pose.track[0]): f"sighting {pose.score[0]:.2f}" for pose in poses}
    Path(__file__).with_suffix(".jpg").write_bytes(encode_jpeg(draw_poses(frame, poses, COCO17, labels)))
