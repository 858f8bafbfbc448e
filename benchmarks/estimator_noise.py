"""YOLO's errors beside the simulated estimator's: `python -m benchmarks.estimator_noise DATA MOTION_CAPTURE`.

The constants in `datasets/synthesis/camera.py` are fitted to this table. No recognition benchmark tests on its footage.
"""

import json
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.lib.stride_tricks import sliding_window_view

import aeroact
from aeroact.api.frames import create_pose_pipeline
from aeroact.datasets.synthesis import camera
from aeroact.datasets.synthesis.mocap import read_takes
from aeroact.params import WindowParams
from aeroact.perception.matching import match_greedily
from aeroact.skeleton import boxes
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array, concatenate_poses
from aeroact.skeleton.windows import estimate_torso_length, mask_low_confidence_keypoints
from aeroact.video.reader import VideoReader

VIDEOS = ["clips/one-by-one.mp4", "clips/grey-waving.avi"]
MAX_SECONDS, FRAME_COUNT, MIN_CONFIDENCE = 30, 16, WindowParams().min_confidence
JOINTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")


def detect_labelled_poses(directory: Path) -> tuple[Array, Array]:
    """Return YOLO's keypoints and the labelled ones, both [people, 1, 17, 2], for the COCO images in `directory`."""
    labels, tracker, pairs = json.loads((directory / "person_keypoints.json").read_text()), aeroact.PoseTracker(), []
    for image in labels["images"]:
        if people := [x for x in labels["annotations"] if x["image_id"] == image["id"] and x["num_keypoints"]]:
            tracker.reset()
            poses = tracker(cv2.imread(directory / "images" / image["file_name"], cv2.IMREAD_COLOR_RGB), 0)
            target_boxes = np.array([np.cumsum(np.reshape(x["bbox"], (2, 2)), axis=0).ravel() for x in people])
            for index, row in match_greedily(boxes.compute_iou(target_boxes, poses.box), 0.5).items():
                expected = np.reshape(people[index]["keypoints"], (1, 17, 3))
                expected = np.where(expected[..., 2:] > 0, expected[..., :2], np.nan)
                pairs.append((mask_low_confidence_keypoints(poses[row], MIN_CONFIDENCE), expected))
    return tuple(np.stack(pairs, axis=1))


def iter_tracked_windows(path: Path) -> Iterator[Array]:
    """Yield windows [FRAME_COUNT, 17, 2] of consecutive poses of the people in the video at `path`."""
    with VideoReader(path) as video:
        frames = takewhile(lambda item: item[0].time < MAX_SECONDS, create_pose_pipeline(None).process_video(video))
        rows = concatenate_poses([poses.to_tracks(index, frame.time) for index, (frame, poses) in enumerate(frames)])
    for track in rows.split_by_track():
        keypoints = mask_low_confidence_keypoints(track, MIN_CONFIDENCE)
        for start in range(0, len(track) - FRAME_COUNT + 1, FRAME_COUNT):
            if np.ptp(track.frame[start : start + FRAME_COUNT]) < FRAME_COUNT:
                yield keypoints[start : start + FRAME_COUNT]


def simulate_windows(directory: Path) -> tuple[Array, Array]:
    """Return the simulated estimator's keypoints and the exact ones for walking and waving takes in `directory`."""
    takes = [x for x in read_takes(directory) if x.description.lower() in ("walk", "wave", "waving")][::2]
    joints = [sliding_window_view(x.joints, FRAME_COUNT, axis=0)[::4] for x in takes if len(x.joints) >= FRAME_COUNT]
    rng = np.random.default_rng(0)
    points, distance = camera.place_cameras(np.concatenate(joints).transpose(0, 3, 1, 2), rng)
    actual, confidence = camera.simulate_yolo(points, distance, rng)
    return np.where(confidence[..., None] > 0, actual, np.nan), camera.project_points(points, distance)


def compute_statistics(actual: Array, expected: Array, windows: Array) -> dict[str, list[float]]:
    """Return, by name and for each of `JOINTS`, the errors of `actual` from `expected` and the jitter of `windows`."""

    def measure_lengths(vectors: Array, poses: Array) -> Array:
        return np.linalg.norm(vectors, axis=-1) / estimate_torso_length(poses, COCO17)[:, None, None]

    errors = measure_lengths(actual - expected, expected)
    jitter = measure_lengths(np.diff(windows - windows[:, :, 5:7].mean(2, keepdims=True), 2, axis=1) / 2, windows)
    is_missing = np.isnan(windows[..., 0])
    measures = {
        "Error, median": (errors, np.nanmedian),
        "Error, 90th percentile": (errors, lambda x: np.nanquantile(x, 0.9)),
        "Jitter, median": (jitter, np.nanmedian),
        "Jitter, 99th percentile": (jitter, lambda x: np.nanquantile(x, 0.99)),
        "Missing": (is_missing, np.mean),
        "Lost or found per frame": (np.diff(is_missing, axis=1), np.mean),
    }
    pairs = [COCO17.get_joint_indices(f"left_{joint}", f"right_{joint}") for joint in JOINTS]
    return {name: [reduce(values[..., pair]) for pair in pairs] for name, (values, reduce) in measures.items()}


def main(data: Path, motion_capture: Path) -> None:
    """Print the statistics, real / simulated, of the footage in `data` and the takes in `motion_capture`."""
    windows = np.array([window for name in VIDEOS for window in iter_tracked_windows(data / name)])
    real = compute_statistics(*detect_labelled_poses(data / "coco"), windows)
    actual, expected = simulate_windows(motion_capture)
    simulated = compute_statistics(actual, expected, actual)
    print(f"| Hundredths of a torso length, or % | {' | '.join(JOINTS)} |\n{'|---' * (len(JOINTS) + 1)}|")
    for name in real:
        cells = (f"{100 * a:.1f} / {100 * b:.1f}" for a, b in zip(real[name], simulated[name], strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    typer.run(main)
