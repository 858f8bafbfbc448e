"""Finding people in the water and at night: `python -m benchmarks.rescue DATA [EXPERIMENT...]`.

DATA contains `aerial/sea/`, `detection/sea/` and `detection/thermal/`.
"""

import json
import time
from collections import Counter
from collections.abc import Iterator
from inspect import getsource
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import polars as pl
import typer

import aeroact
from aeroact.api.frames import create_pose_pipeline
from aeroact.detectors.annotations import AnnotatedImage, Category
from aeroact.detectors.dataset import read_detection_dataset
from aeroact.detectors.evaluation import Detect, evaluate_images, load_detector
from aeroact.detectors.scoring import ImageResult, compute_metrics
from aeroact.engines.weights import find_weights
from aeroact.engines.yolo_export import convert_yolo_weights
from aeroact.params import PerceptionParams
from aeroact.perception.concurrency import map_concurrently
from aeroact.perception.regions import create_tile_regions
from aeroact.perception.yolo import YoloModel
from aeroact.skeleton import boxes
from aeroact.utils.files import write_atomically
from aeroact.utils.hashing import compute_cache_key
from aeroact.utils.system import get_cache_directory
from aeroact.video.photos import read_photo
from benchmarks.baseline import BaselineTracker
from benchmarks.measurement import measure_command
from benchmarks.sea_footage import Pan

DEFAULTS = PerceptionParams()
PAN_FRACTION = 0.12  # of the photo's width and height
MIN_VISIBLE_SECONDS = 2
ROUND_COUNT = 3


def read_sea_photos(data: Path) -> list[AnnotatedImage]:
    """Return the photos in `data`, with the boxes in sea_boxes.csv."""
    images, table = [], pl.read_csv(Path(__file__).with_name("sea_boxes.csv"), comment_prefix="#")
    for rows in table.partition_by("image"):
        path = data / "aerial/sea" / rows["image"][0]
        categories = [
            {"swimmer": Category.PERSON, "boat": Category.BOAT}.get(x, Category.OTHER) for x in rows["category"]
        ]
        fractions = rows["x1", "y1", "x2", "y2"].to_numpy() / (2 * read_photo(path).size)
        images.append(AnnotatedImage(path, path.stem, None, fractions, np.array(categories)))
    return images


def create_pan_video(image: AnnotatedImage, pan: Pan) -> Path:
    """Return the cached video of `pan` across `image`."""
    path = get_cache_directory() / "footage" / f"{compute_cache_key(image.path.name, pan, getsource(Pan))}.mp4"
    if not path.exists():
        with write_atomically(path) as temporary_path:
            pan.write_video(image.load_pixels()[0].image, temporary_path)
    return path


def create_default_pan(size: tuple[int, int]) -> Pan:
    """Return the diagonal pan across a photo of `size`."""
    width, height = (round(side * (1 - PAN_FRACTION) / 2) * 2 for side in size)
    return Pan((width, height), (size[0] - width, size[1] - height))


def count_false_boxes_on_boats(result: ImageResult) -> int:
    """Return how many false detections of `result` have their centre in a boat's box."""
    boats = result.image.load_pixels()[1][result.image.categories == Category.BOAT]
    centres = boxes.compute_centres(result.get_false_detections(0).box)
    return int(boxes.contains_point(boats, centres[:, None]).any(-1).sum())


def compare_detectors(images: list[AnnotatedImage], detector: str) -> Iterator[str]:
    """Yield the results on `images` of `recognize` with `detector`, and of the pose weights alone in three ways."""
    baseline = BaselineTracker()
    methods: dict[str, Detect] = {
        f"--detector {detector}": create_pose_pipeline(detector=detector).process_photo,
        "without a detector": create_pose_pipeline().process_photo,
        "YOLO at 640 pixels": lambda frame: baseline.detect_poses(frame.image),
        "YOLO on tiles": load_detector(convert_yolo_weights(DEFAULTS.weights), DEFAULTS.min_score),
    }
    for name, detect in methods.items():
        metrics = compute_metrics(results := evaluate_images(detect, images), 0)
        metrics["false_on_boats"] = sum(map(count_false_boxes_on_boats, results))
        yield f"{name}: {json.dumps({key: round(x, 3) for key, x in metrics.items() if not key.startswith('ap')})}"


def count_pan_events(images: list[AnnotatedImage]) -> Iterator[str]:
    """Yield how many events and tracks `maritime` gives each swimmer of `images` in a pan, and its false events."""
    event_counts, track_counts, labels, false_counts, seconds = [], [], Counter(), Counter(), 0.0
    for image in images:
        frame, image_boxes = image.load_pixels()
        pan, people = create_default_pan(frame.size), image_boxes[image.categories == Category.PERSON]
        events = list(aeroact.recognize(create_pan_video(image, pan), "maritime"))
        tracks, seconds = [[] for _ in people], seconds + pan.seconds
        labels.update(event.label for event in events)
        for track, last in {event.track: event for event in events}.items():
            centre = boxes.compute_centres(np.array(last.box)) + pan.compute_offset(last.end)
            distances = np.linalg.norm(boxes.compute_centres(people) - centre, axis=-1) / boxes.compute_lengths(people)
            own_tracks = [track] * sum(event.track == track for event in events)
            if distances.min(initial=np.inf) < 1:
                tracks[distances.argmin()] += own_tracks
            else:
                is_on_boat = boxes.contains_point(image_boxes[image.categories == Category.BOAT], centre).any()
                false_counts["on boats" if is_on_boat else "elsewhere"] += len(own_tracks)
        offsets = np.array([pan.compute_offset(x) for x in np.arange(0, pan.seconds, 0.5)])
        is_visible = boxes.contains_point(np.array([0, 0, *pan.size]), boxes.compute_centres(people)[:, None] - offsets)
        for row in np.flatnonzero(is_visible.sum(-1) / 2 >= MIN_VISIBLE_SECONDS):
            event_counts.append(len(tracks[row]))
            track_counts.append(len(set(tracks[row])))
    yield f"swimmers by number of events: {dict(sorted(Counter(event_counts).items()))}"
    yield f"swimmers by number of tracks: {dict(sorted(Counter(track_counts).items()))}"
    yield f"false events in {seconds:.0f} s: {dict(false_counts)}; labels: {dict(labels)}"


def run_photos(data: Path) -> Iterator[str]:
    return compare_detectors(read_sea_photos(data), "sea")


def run_thermal(data: Path) -> Iterator[str]:
    return compare_detectors(read_detection_dataset(data / "detection/thermal/test.json"), "thermal")


def run_pans(data: Path) -> Iterator[str]:
    return count_pan_events(read_sea_photos(data))


def run_commands(data: Path) -> Iterator[str]:
    """Yield the commands that `icao` gives on the pans, with and without the sea detector."""
    videos = [create_pan_video(x, create_default_pan(x.load_pixels()[0].size)) for x in read_sea_photos(data)]
    for detector in None, "sea":
        labels = Counter(event.label for event in aeroact.recognize(videos, detector=detector))
        yield f"icao, detector {detector}: {dict(labels)}"


def run_sweep(data: Path) -> Iterator[str]:
    """Yield the time to search the 4K photos. The tiles of YOLO compute only scores, as aeroact's own search does."""
    frames = [frame for image in read_sea_photos(data) if (frame := image.load_pixels()[0]).size == (3840, 2160)]
    yolo, tiles = YoloModel(convert_yolo_weights(DEFAULTS.weights)), create_tile_regions((3840, 2160))
    methods = {
        "sea": load_detector(find_weights("sea"), DEFAULTS.min_score),
        "YOLO on tiles": load_detector(convert_yolo_weights(DEFAULTS.weights), DEFAULTS.min_score),
        "YOLO on tiles, scores only": lambda x: map_concurrently(
            lambda y: yolo.detect_candidates(x, y, 0.3, 0.3), tiles
        ),
    }
    durations = {name: [] for name in methods}
    for frame in frames:
        for name, detect in methods.items():
            start_time = time.perf_counter()
            detect(frame)
            durations[name].append(time.perf_counter() - start_time)
    for name, values in durations.items():
        yield f"{name}: {1000 * median(values):.0f} ms, {median(values) / median(durations['sea']):.1f} x"


def run_speed(data: Path) -> Iterator[str]:
    """Yield the speed of `maritime` and the baseline on a 1080p30 pan across a training photo with eight swimmers."""
    image = next(
        x
        for x in read_detection_dataset(data / "detection/sea")
        if x.person_count == 8 and x.declared_size == (1920, 1080)
    )
    video, baseline = create_pan_video(image, pan := Pan((1888, 1064), (32, 16), 20, 30)), BaselineTracker()
    methods = {
        "maritime": lambda: list(aeroact.recognize(video, "maritime")),
        "maritime, rate all": lambda: list(aeroact.recognize(video, "maritime", rate="all")),
        "baseline": lambda: list(baseline.track_video(video)),
        "baseline, every second frame": lambda: list(baseline.track_video(video, 2)),
    }
    durations = {name: [] for name in methods}
    for _ in range(ROUND_COUNT):
        for name, process_video in methods.items():
            start_time = time.perf_counter()
            process_video()
            durations[name].append(time.perf_counter() - start_time)
    yield from (f"{name}: {pan.seconds / median(values):.2f} x real time" for name, values in durations.items())
    seconds, megabytes = measure_command("aeroact", "recognize", video, "--model", "maritime")
    yield f"the command, with start-up: {pan.seconds / seconds:.2f} x real time, {megabytes:.0f} MB"


EXPERIMENTS = {
    x.__name__.removeprefix("run_"): x for x in (run_photos, run_thermal, run_pans, run_commands, run_sweep, run_speed)
}


def main(data: Path, experiments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run `experiments`, by default all, on `data`."""
    for name in experiments or EXPERIMENTS:
        for line in EXPERIMENTS[name](data):
            print(f"{name:10}{line}", flush=True)


if __name__ == "__main__":
    typer.run(main)
