"""Animated previews of a book's signals: `python -m aeroact.datasets.signals.pictures DIRECTORY [--book BOOK]`."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

import cv2
import numpy as np
import typer
from PIL import Image

from aeroact.datasets.signals.book import ICAO_BOOK, SignalBook, SignalVariant, read_book
from aeroact.datasets.synthesis import camera
from aeroact.datasets.synthesis.arms import compute_arm_directions
from aeroact.datasets.synthesis.body import BodyProportions, Stance, compute_joints
from aeroact.datasets.synthesis.segments import create_segment
from aeroact.errors import report_errors
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array

type Colour = tuple[int, int, int]

_FRAME_RATE = 12.5
_DURATION_SECONDS = 4.5
_PANEL_WIDTH, _PANEL_HEIGHT = 150, 190
_BACKGROUND_COLOUR = 246, 248, 250
_LEG_COLOUR, _TORSO_COLOUR, _HEAD_COLOUR = (58, 70, 88), (203, 213, 225), (148, 160, 178)
_ARM_COLOURS = {"left": (37, 99, 235), "right": (234, 88, 12)}


def draw_figure(image: Array, keypoints: Array, torso_length: float, arm_colours: dict[str, Colour]) -> None:
    """Draw a solid figure with `arm_colours` on `image`. The COCO-17 `keypoints` and `torso_length` are in pixels."""

    def draw_polyline(joints: list[str], colour: Colour, width: float) -> None:
        points = (keypoints[COCO17.get_joint_indices(*joints)] * 16).astype(np.int32)
        cv2.polylines(image, [points], False, colour, max(1, round(width * torso_length)), cv2.LINE_AA, shift=4)

    for side in arm_colours:
        draw_polyline([f"{side}_hip", f"{side}_knee", f"{side}_ankle"], _LEG_COLOUR, 0.24)
    torso = ["left_shoulder", "right_shoulder", "right_hip", "left_hip"]
    cv2.fillPoly(image, [keypoints[COCO17.get_joint_indices(*torso)].round().astype(np.int32)], _TORSO_COLOUR)
    draw_polyline([*torso, torso[0]], _TORSO_COLOUR, 0.2)
    head_centre = (keypoints[COCO17.get_joint_indices("left_ear", "right_ear")].mean(0) * 16).astype(int).tolist()
    cv2.circle(image, head_centre, round(0.22 * 16 * torso_length), _HEAD_COLOUR, cv2.FILLED, cv2.LINE_AA, shift=4)
    for side, colour in arm_colours.items():
        draw_polyline([f"{side}_shoulder", f"{side}_elbow", f"{side}_wrist"], colour, 0.15)


def _render_variant(variant: SignalVariant) -> Iterator[Array]:
    times, torso_length = np.arange(0, _DURATION_SECONDS, 1 / _FRAME_RATE), _PANEL_HEIGHT / 4.3
    segment = create_segment("", variant, 0, Random(0), _DURATION_SECONDS)
    arms = compute_arm_directions([segment], times, np.random.default_rng(0), deviation_scale=0)
    # Viewed slightly from the side and from above, so that forward movement is visible.
    joints = compute_joints(BodyProportions(), arms, Stance.create_upright(len(times), heading=0.3))
    points = camera.project_points(camera.to_camera_frame(joints, pitch=0.1, roll=0), distance=30)
    for keypoints in points * torso_length + (_PANEL_WIDTH / 2, 0.45 * _PANEL_HEIGHT):
        image = np.full((_PANEL_HEIGHT, _PANEL_WIDTH, 3), _BACKGROUND_COLOUR, np.uint8)
        draw_figure(image, keypoints, torso_length, _ARM_COLOURS)
        yield image


def write_gif(path: Path, frames: list[Array], frame_rate: float, colour_count: int) -> None:
    """Write the RGB `frames` to `path` as a looping GIF at `frame_rate`, with a palette of `colour_count` entries."""
    palette = Image.fromarray(np.vstack(frames[::5])).quantize(colour_count, Image.Quantize.FASTOCTREE)
    images = [Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    path.parent.mkdir(parents=True, exist_ok=True)
    images[0].save(path, save_all=True, append_images=images[1:], duration=1000 / frame_rate, loop=0)


def write_signal_gif(path: Path, book: SignalBook, name: str) -> None:
    """Write a GIF to `path` with the variants of the signal `name` in `book` side by side, as the pilot sees them."""
    animations = map(_render_variant, book.signals[name].ways or book.get_variants(name))
    write_gif(path, [np.hstack(panels) for panels in zip(*animations, strict=True)], _FRAME_RATE, colour_count=16)


def write_book_gifs(directory: Path, book: Path = ICAO_BOOK) -> None:
    """Write a GIF of each signal in --book to DIRECTORY."""
    signal_book = read_book(book)
    for name in signal_book.signals:
        write_signal_gif(directory / (re.sub(r"\W", "_", name) + ".gif"), signal_book, name)


if __name__ == "__main__":
    with report_errors():
        typer.run(write_book_gifs)
