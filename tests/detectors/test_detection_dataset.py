"""Reading boxes in COCO's and Ultralytics' layouts, and splitting them by flight."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact.detectors.annotations import AnnotatedImage, Category, guess_flight
from aeroact.detectors.dataset import (
    assign_flights,
    infer_scene,
    read_detection_dataset,
    select_test_images,
    split_images,
)
from aeroact.errors import AeroactError
from tests.support.synthetic_sea import render_sea

CLASSES = ["Swimmer", "boat", "buoy", "ignored"]
BOXES = np.array([[10, 20, 30, 60], [100, 0, 200, 50], [50, 50, 60, 60], [0, 80, 40, 100]])
YOLO_LINES = "0 0.1 0.4 0.1 0.4\n1 0.75 0.25 0.5 0.5\n2 0.275 0.55 0.05 0.1\n3 0.1 0.9 0.2 0.2\n"


def write_files(directory, files):
    for name, content in files.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            cv2.imwrite(path, content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return directory


def create_coco(file_name="a.jpg", image=(), annotation=()):
    bboxes = np.hstack([BOXES[:, :2], BOXES[:, 2:] - BOXES[:, :2]]).tolist()
    return {
        "images": [{"id": 7, "file_name": file_name, "width": 200, "height": 100} | dict(image)],
        "annotations": [{"image_id": 7, "category_id": n, "bbox": x} | dict(annotation) for n, x in enumerate(bboxes)],
        "categories": [{"id": index, "name": name} for index, name in enumerate(CLASSES)],
    }


IMAGE = np.zeros((100, 200, 3), np.uint8)
CONFIG = f"path: /another/machine\nval: images/val\nnames: {CLASSES}"
LAYOUTS = {
    "coco": ({"boxes.json": create_coco(), "images/a.jpg": IMAGE}, None),
    "coco with byte order mark": ({"test.json": "\ufeff" + json.dumps(create_coco()), "a.jpg": IMAGE}, "test"),
    "coco with Windows path": ({"boxes.json": create_coco(r"C:\data\x\a.jpg"), "x/a.jpg": IMAGE}, None),
    "SeaDronesSee": (
        {"annotations/instances_val.json": create_coco(), "images/val/a.jpg": IMAGE, "images/train/a.jpg": IMAGE[:9]},
        "validation",
    ),
    "Roboflow coco": ({"valid/_annotations.coco.json": create_coco(), "valid/a.jpg": IMAGE}, "validation"),
    "ultralytics": ({"data.yaml": CONFIG, "images/val/a.jpg": IMAGE, "labels/val/a.txt": YOLO_LINES}, "validation"),
    "Roboflow ultralytics": (
        {"data.yaml": f"train: ../train/images\nnames: {CLASSES}", "train/images/a.jpg": IMAGE}
        | {"train/labels/a.txt": YOLO_LINES.replace("0 0.1 0.4 0.1 0.4", "0 0.05 0.2 0.15 0.3 0.1 0.6")},
        "train",
    ),
    "LabelImg": ({"classes.txt": "\r\n".join(CLASSES), "a.jpg": IMAGE, "a.txt": "\ufeff" + YOLO_LINES}, None),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_same_boxes(tmp_path, layout):
    files, expected_split = LAYOUTS[layout]
    [image] = read_detection_dataset(write_files(tmp_path, files))
    np.testing.assert_allclose(image.load_pixels()[1], BOXES, atol=1e-9)
    assert (image.categories.tolist(), image.split) == (list(Category), expected_split)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jpg": IMAGE}, "no image has a box"),
        ({"b.json": "{"}, "b.json: not valid JSON"),
        ({"b.json": {"images": []}}, "b.json: annotations: Field required"),
        ({"b.json": create_coco()}, "b.json: the image a.jpg is not in"),
        ({"b.json": create_coco(), "x/a.jpg": IMAGE, "y/a.jpg": IMAGE}, "the image a.jpg could be"),
        ({"b.json": create_coco(annotation={"image_id": 8})}, "annotations.0: its image_id or category_id"),
        ({"b.json": create_coco(annotation={"bbox": [9, 9, -1, 1]})}, "annotations.0: its bbox has a negative"),
        ({"b.json": create_coco(), "c.json": create_coco(), "a.jpg": IMAGE}, "a.jpg is annotated twice"),
        ({"a.jpg": IMAGE, "a.txt": "0 10 20 30 60"}, "a.txt: invalid line '0 10 20 30 60'"),
        ({"a.jpg": IMAGE, "a.txt": "1 0.5 0.5 0.1 0.1"}, "expected a defined class"),
        ({"a.jpg": IMAGE, "a.txt": "0 nan 0.5 0.1 0.1"}, "a.txt: invalid line"),
        ({"data.yaml": CONFIG}, "data.yaml: /another/machine/images/val does not exist"),
        ({"data.yaml": "names: [cat, dog]"}, "specify the person classes"),
    ],
)
def test_invalid_dataset_names_file_and_cause(tmp_path, files, message):
    with pytest.raises(AeroactError, match=message):
        read_detection_dataset(write_files(tmp_path, files))


def test_image_that_was_rotated_after_annotation_is_rejected_and_resized_one_is_not(tmp_path):
    [image] = read_detection_dataset(write_files(tmp_path, {"b.json": create_coco(), "a.jpg": IMAGE[::2, ::2]}))
    np.testing.assert_allclose(image.load_pixels()[1], BOXES / 2)
    write_files(tmp_path, {"a.jpg": IMAGE.transpose(1, 0, 2)})
    with pytest.raises(AeroactError, match=r"a\.jpg: is 100 x 200, but its boxes are for 200 x 100"):
        image.load_pixels()


def test_selected_classes_and_crowds_change_categories(tmp_path):
    write_files(tmp_path, {"b.json": create_coco(), "c.json": create_coco(annotation={"iscrowd": 1}), "a.jpg": IMAGE})
    assert read_detection_dataset(tmp_path / "b.json", ["buoy"])[0].categories.tolist() == [2, 1, 0, 3]
    assert set(read_detection_dataset(tmp_path / "c.json")[0].categories) == {Category.IGNORED}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"source": {"folder_name": "x", "video": "y"}}, "x"), ({"date_captured": "2021-01-14 10:00"}, "20210114")],
)
def test_flight_comes_from_coco_record(tmp_path, fields, expected):
    write_files(tmp_path, {"b.json": create_coco(image=fields), "a.jpg": IMAGE})
    assert read_detection_dataset(tmp_path)[0].flight == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [("lake/0012.png", "lake/"), ("train/DJI_0804_000120.jpg", "DJI_0804"), ("val/bay_3_jpg.rf.9f2.jpg", "bay")],
)
def test_flight_is_guessed_from_path(path, expected):
    assert guess_flight(Path(path)) == expected


def create_image(index, flight, person_count=1, split=None):
    boxes, categories = np.zeros((person_count, 4)), np.zeros(person_count, int)
    return AnnotatedImage(Path(f"{index:03}.jpg"), str(flight), split, boxes, categories)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9)), max_size=40), st.floats(0.05, 0.5))
def test_split_separates_flights_and_leaves_people_on_both_sides(rows, share):
    images = [create_image(index, *row) for index, row in enumerate([(0, 1), (1, 1), *rows])]
    training, validation = split_images(images, share)
    assert sorted(x.path for x in training + validation) == [x.path for x in images]
    assert not {x.flight for x in training} & {x.flight for x in validation}
    assert all(any(x.person_count for x in side) for side in (training, validation))


def test_single_flight_is_split_in_order_with_warning(caplog):
    images = [create_image(index, "only") for index in range(10)]
    assert split_images(images[::-1], 0.2) == (images[:8], images[8:])
    assert "one flight" in caplog.text


def test_own_splits_are_kept_and_test_images_never_train():
    images = [create_image(index, index, split=x) for index, x in enumerate(["train", "validation", "test"])]
    assert split_images(images, 0.2) == (images[:1], images[1:2])
    assert split_images(images, 0) == (images[:2], [])
    assert (select_test_images(images), select_test_images(images[:2])) == (images[2:], images[1:2])


def test_flight_pattern_must_match_every_image():
    images = [create_image(index, "x") for index in (12, 345)]
    assert [x.flight for x in assign_flights(images, r"(\d)\d\d")] == ["0", "3"]
    with pytest.raises(AeroactError, match=r"345\.jpg: does not match flight_pattern"):
        assign_flights(images, "^0")


def test_scene_is_inferred_from_pixels(tmp_path):
    sea, clutter = render_sea((200, 100), [])[0], np.random.default_rng(0).integers(0, 255, (5, 10, 3), np.uint8)
    land = cv2.resize(clutter, (200, 100))
    for expected, image in {"sea": sea, "land": land, "thermal": land[..., 0]}.items():
        write_files(tmp_path, {"a.jpg": image, "a.txt": "0 0.5 0.5 0.1 0.1"})
        assert infer_scene(read_detection_dataset(tmp_path)) == expected
