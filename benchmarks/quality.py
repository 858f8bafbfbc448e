"""Detection, pose and tracking accuracy against the baseline: `python -m benchmarks.quality DATA [DATASET...]`.

DATA contains `coco/`, `jhmdb/`, `tracking/` and `falls/`.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import av
import cv2
import numpy as np
import polars as pl
import typer
from scipy.optimize import linear_sum_assignment

from aeroact.params import PerceptionParams, PreprocessParams
from aeroact.perception.matching import compute_oks, match_greedily
from aeroact.perception.models import resolve_model_files
from aeroact.perception.pipeline import PosePipeline
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Poses
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.reader import VideoReader
from benchmarks.baseline import BaselineTracker

JHMDB_CLIP_STRIDE = 6
SHAKE_MARGIN, SHAKE_FPS = 96, 25
BOX_COLUMNS = ["x1", "y1", "x2", "y2"]
FILTERS: dict = {"blur 1": {"blur": 1}, "grayscale": {"grayscale": True}, "both": {"blur": 1, "grayscale": True}}
DatasetNames = Annotated[list[str] | None, typer.Argument()]


class AeroactTracker:
    def __init__(self, **filters) -> None:
        params = PerceptionParams(rate="all")
        self._pipeline = PosePipeline(resolve_model_files(params), params, PreprocessParams(**filters))

    def track_video(self, path: Path) -> Iterator[Poses]:
        """Yield the poses in each frame of the video at `path`."""
        with VideoReader(path) as video:
            yield from (poses for _, poses in self._pipeline.process_video(video))

    def detect_poses(self, image: np.ndarray) -> Poses:
        """Return the poses in the RGB `image`."""
        return self._pipeline.process_photo(FrameBuffer(image))


type Tracker = AeroactTracker | BaselineTracker


def evaluate_coco(data: Path, tracker: Tracker) -> str:
    """Return the recall and OKS of `tracker` on the people with keypoints in `data`. Below an IoU of 0.5, OKS is 0."""
    labels, scores = json.loads((data / "coco/person_keypoints.json").read_text()), []
    for image in labels["images"]:
        if people := [x for x in labels["annotations"] if x["image_id"] == image["id"] and x["num_keypoints"]]:
            poses = tracker.detect_poses(cv2.imread(data / "coco/images" / image["file_name"], cv2.IMREAD_COLOR_RGB))
            target_boxes = np.array([np.cumsum(np.reshape(x["bbox"], (2, 2)), axis=0).ravel() for x in people])
            matches = match_greedily(boxes.compute_iou(target_boxes, poses.box), 0.5)
            for index, person in enumerate(people):
                expected = np.reshape(person["keypoints"], (17, 3))
                actual = poses.keypoints[matches[index]] if index in matches else np.full((17, 2), np.nan)
                scores.append(compute_oks(expected[:, :2], expected[:, 2] > 0, person["area"], actual))
    matched = [score for score in scores if score]
    return f"recall {len(matched)} of {len(scores)}; OKS {np.mean(matched):.3f} of those, {np.mean(scores):.3f} of all"


def evaluate_jhmdb(data: Path, tracker: Tracker) -> str:
    """Return the recall of `tracker` for the actor's box in `data`, at an IoU of 0.5."""
    clips, hits = pl.read_csv(data / "jhmdb/actor_boxes.csv").partition_by("video")[::JHMDB_CLIP_STRIDE], []
    for clip in clips:
        frames = list(tracker.track_video(data / "jhmdb" / clip["video"][0]))
        for index, box in zip(clip["frame"], clip[BOX_COLUMNS].to_numpy(), strict=True):
            hits.append(index < len(frames) and boxes.compute_iou(box[None], frames[index].box).max(initial=0) >= 0.5)
    return f"the actor's box in {np.mean(hits):.1%} of {len(hits)} frames of {len(clips)} clips"


def read_targets(video: Path) -> np.ndarray:
    """Return the MOTChallenge rows beside `video`, as frame number, id and the corners of the box."""
    targets = np.loadtxt(video.with_suffix(".gt.txt"), delimiter=",")
    targets[:, 4:6] += targets[:, 2:4]
    return targets[:, :6]


def compute_idf1(video: Path, targets: np.ndarray, tracker: Tracker) -> float:
    """Return the IDF1 of `tracker` on `video`, for the `targets` from `read_targets`."""
    frames = [poses[poses.track > 0] for poses in tracker.track_video(video)]
    match_counts = np.zeros((int(targets[:, 1].max()) + 1, max(poses.track.max(initial=0) for poses in frames) + 1))
    for frame_number, poses in enumerate(frames, 1):
        people = targets[targets[:, 0] == frame_number]
        rows, columns = np.nonzero(boxes.compute_iou(people[:, 2:6], poses.box) >= 0.5)
        match_counts[people[rows, 1].astype(int), poses.track[columns]] += 1
    return 2 * match_counts[linear_sum_assignment(-match_counts)].sum() / (len(targets) + sum(map(len, frames)))


def evaluate_tracking(data: Path, tracker: Tracker) -> str:
    """Return the IDF1 of `tracker` on each pedestrian sequence in `data`."""
    videos = sorted(data.glob("tracking/*.mp4"))
    return "; ".join(f"{x.stem} IDF1 {compute_idf1(x, read_targets(x), tracker):.3f}" for x in videos)


def write_shaken_video(source: Path, output_path: Path, amplitude: float) -> np.ndarray:
    """Write `source` on a grey canvas, displaced by up to `amplitude` pixels, and return its displaced targets."""
    targets = read_targets(source)
    with VideoReader(source) as video, av.open(output_path, "w") as container:
        size = video.width + 2 * SHAKE_MARGIN, video.height + 2 * SHAKE_MARGIN
        stream = container.add_stream("libx264", round(video.frame_rate), {"crf": "18"}, width=size[0], height=size[1])
        for frame in video.iter_frames():
            phases = np.array([[5, 37], [7, 23]]) * frame.index / SHAKE_FPS  # sway and vibration, for x and y
            x, y = SHAKE_MARGIN + np.round(amplitude * np.sin(phases) @ (0.65, 0.35))
            image = cv2.warpAffine(frame.image, np.array([[1, 0, x], [0, 1, y]]), size, borderValue=(128,) * 3)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
            targets[targets[:, 0] == frame.index + 1, 2:] += x, y, x, y
        container.mux(stream.encode())
    return targets


def evaluate_shake(data: Path, tracker: Tracker) -> str:
    """Return the IDF1 of `tracker` on each pedestrian sequence in `data`, with a still and with a shaking camera."""
    results = []
    with tempfile.TemporaryDirectory() as directory:
        for source in sorted(data.glob("tracking/*.mp4")):
            path = Path(directory, source.name)
            still, shaken = (
                compute_idf1(path, write_shaken_video(source, path, x), tracker) for x in (0, SHAKE_MARGIN)
            )
            results.append(f"{source.stem} IDF1 {still:.3f} still, {shaken:.3f} shaken")
    return "; ".join(results)


def evaluate_falls(data: Path, tracker: Tracker) -> str:
    """Return the recall and track count of `tracker` on the falls in `data`, each of which shows one person."""
    clips = [list(tracker.track_video(video)) for video in sorted(data.glob("falls/*/Fall/*.mp4"))]
    hits = [bool(poses.track.any()) for frames in clips for poses in frames]
    track_count = sum(len({track for poses in frames for track in poses.track if track}) for frames in clips)
    return f"a person in {np.mean(hits):.1%} of {len(hits)} frames; {track_count} tracks in {len(clips)} clips"


EVALUATORS = {
    evaluator.__name__.removeprefix("evaluate_"): evaluator
    for evaluator in (evaluate_coco, evaluate_jhmdb, evaluate_tracking, evaluate_shake, evaluate_falls)
}


def main(data: Path, datasets: DatasetNames = None, baseline: bool = True, filters: bool = False) -> None:
    """Evaluate `datasets`, by default all, in `data`. `--filters` adds aeroact with KDA-CNN's blur and grayscale."""
    trackers: dict[str, Tracker] = {"aeroact": AeroactTracker()}
    trackers |= {name: AeroactTracker(**settings) for name, settings in FILTERS.items() if filters}
    trackers |= {"baseline": BaselineTracker()} if baseline else {}
    for dataset in datasets or EVALUATORS:
        for name, tracker in trackers.items():
            print(f"{dataset:10}{name:11}{EVALUATORS[dataset](data, tracker)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
