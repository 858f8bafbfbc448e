"""Running a detector on annotated images, and the contact sheet of its errors."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from aeroact.detectors.annotations import AnnotatedImage
from aeroact.detectors.scoring import ImageResult, match_detections
from aeroact.perception.compact_detector import BOAT_OUTPUT, CompactDetector, remove_overlaps
from aeroact.perception.regions import (
    InferenceRegion,
    create_detector_regions,
    create_full_frame_region,
    create_tile_regions,
)
from aeroact.perception.yolo import YoloModel
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array, Poses, concatenate_poses
from aeroact.utils.system import track_progress
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.prefetch import prefetch_items

_CELL_SIDE, _CAPTION_HEIGHT, _COLUMN_COUNT, _MAX_CELL_COUNT = 144, 30, 10, 40
_MISS_COLOUR, _FALSE_COLOUR = (255, 200, 0), (255, 70, 255)

type Detect = Callable[[FrameBuffer], Poses]


def load_detector(path: Path, min_score: float) -> Detect:
    """Return a function that detects people down to `min_score` in a whole image, with the ONNX model at `path`."""
    model = YoloModel(path)
    if BOAT_OUTPUT in model.engine.output_names:
        detector = CompactDetector(model.engine)
        return lambda frame: detector.search_regions(frame, create_detector_regions(frame.size), min_score)

    def detect_with_yolo(frame: FrameBuffer) -> Poses:
        regions = [create_full_frame_region(frame.size), *create_tile_regions(frame.size)]
        return remove_overlaps(concatenate_poses(model(frame, regions, min_score)))

    return detect_with_yolo


def evaluate_images(detect: Detect, images: Sequence[AnnotatedImage]) -> list[ImageResult]:
    """Return the results of `detect` on `images`."""
    pixels = prefetch_items((image.load_pixels() for image in images), 2)
    pairs = zip(track_progress(images, "evaluate", "image"), pixels, strict=True)
    return [match_detections(image, image_boxes, detect(frame)) for image, (frame, image_boxes) in pairs]


def draw_contact_sheet(results: Sequence[ImageResult], min_score: float) -> Array:
    """Return an RGB image of the largest missed people in `results`, and then the false boxes with the best scores."""
    misses = [(float(boxes.compute_lengths(box)), x, box) for x in results for box in x.get_missed_boxes(min_score)]
    false_boxes = [(float(y.score[0]), x, y.box[0]) for x in results for y in x.get_false_detections(min_score)]
    rows = []
    sections = ("misses", misses, "{:.0f} px", _MISS_COLOUR), ("false boxes", false_boxes, "{:.2f}", _FALSE_COLOUR)
    for title, errors, value_format, colour in sections:
        errors = sorted(errors, key=lambda error: -error[0])
        rows.append(header := np.zeros((_CAPTION_HEIGHT, _COLUMN_COUNT * _CELL_SIDE, 3), np.uint8))
        _draw_text(header, f"{title}: {min(len(errors), _MAX_CELL_COUNT)} of {len(errors)}", 21, colour, 0.6)
        cells = _draw_cells([(x.image, box, value_format.format(y)) for y, x, box in errors[:_MAX_CELL_COUNT]], colour)
        cells += [np.zeros((_CELL_SIDE + _CAPTION_HEIGHT, _CELL_SIDE, 3), np.uint8)] * (-len(cells) % _COLUMN_COUNT)
        rows += [np.hstack(cells[start : start + _COLUMN_COUNT]) for start in range(0, len(cells), _COLUMN_COUNT)]
    return np.vstack(rows)


def _draw_cells(errors: list[tuple[AnnotatedImage, Array, str]], colour: tuple[int, int, int]) -> list[Array]:
    """Return a cell for each image, box and caption in `errors`. Each image is decoded once."""
    cells = {}
    for path, image in {image.path: image for image, _, _ in errors}.items():
        frame = image.load_pixels()[0]
        for index, (other, box, caption) in enumerate(errors):
            if other.path == path:
                cells[index] = _draw_cell(frame, box, path.name, caption, colour)
    return [cells[index] for index in range(len(errors))]


def _draw_cell(frame: FrameBuffer, box: Array, name: str, caption: str, colour: tuple[int, int, int]) -> Array:
    x, y = boxes.compute_centres(box).tolist()
    region = InferenceRegion(x, y, _CELL_SIDE / 3 / max(float(boxes.compute_lengths(box)), 12), (_CELL_SIDE,) * 2)
    cell = cv2.copyMakeBorder(region.extract_image(frame), 0, _CAPTION_HEIGHT, 0, 0, cv2.BORDER_CONSTANT)
    top_left, bottom_right = cv2.transform(box.reshape(1, 2, 2), region.matrix)[0].round().astype(int).tolist()
    cv2.rectangle(cell, top_left, bottom_right, colour)
    _draw_text(cell, name[-22:], _CELL_SIDE + 12, (220, 220, 220))
    _draw_text(cell, caption, _CELL_SIDE + 25, colour)
    return cell


def _draw_text(image: Array, text: str, y: int, colour: tuple[int, int, int], scale: float = 0.36) -> None:
    cv2.putText(image, text, (3, y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
