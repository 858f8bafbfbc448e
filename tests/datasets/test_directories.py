"""Classes and splits from directory names, links, and the files that are skipped."""

import pytest

from aeroact import AeroactError
from aeroact.datasets.manifest import Span
from tests.support.label_tables import read_spans


@pytest.mark.parametrize(
    "expected",
    [
        {"train/fall/a.mp4": "train", "val/fall/day/a.mp4": "validation", "test/fall/a.mp4": "test"},
        {"Training/fall/a.mp4": "train", "VALID/fall/a.mp4": "validation", "Testing set/fall/a.mp4": "test"},
        {"train/fall/a.mp4": "train"},
        {"fall/a.mp4": None, "test/fall/a.mp4": "test"},
        {"fall/train/a.mp4": "train", "fall/test/a.mp4": "test"},
    ],
)
def test_split_directories_give_splits_and_not_classes(tmp_path, expected):
    assert set(read_spans(tmp_path, expected)) == {Span(name, "fall", split=x) for name, x in expected.items()}


def test_class_may_have_name_of_split(tmp_path):
    spans = read_spans(tmp_path, ["fall/a.mp4", "test/a.mp4", "training/day/a.mp4"])
    assert [(span.label, span.split) for span in spans] == [("fall", None), ("test", None), ("training", None)]


def test_label_table_without_splits_takes_them_from_directories(tmp_path):
    (tmp_path / "labels.csv").write_text("video,label\ntrain/a.mp4,fall\ntest/b.mp4,fall")
    assert [span.split for span in read_spans(tmp_path, ["train/a.mp4", "test/b.mp4"])] == ["train", "test"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/a.mp4", "test/b.mp4"], "is a split, but contains no directory per class"),
        (["test/day/a.mp4", "fall/b.mp4"], "'test' is the name of a split, but 'fall' is not"),
        (["day/a.mp4", "labels.csv", "labels.tsv"], "contains both labels.csv and labels.tsv"),
        (["day/a.mp4", "Labels.xlsx"], "is a spreadsheet"),
    ],
)
def test_ambiguous_directory_is_rejected(tmp_path, names, message):
    with pytest.raises(AeroactError, match=message):
        read_spans(tmp_path, names)


@pytest.mark.parametrize("name", ["Labels.csv", "LABELS.CSV", "labels.tsv", "labels.txt"])
def test_label_table_is_found_in_any_case_and_unlabelled_clips_are_named(tmp_path, caplog, name):
    (tmp_path / name).write_text("video\tlabel\nday/a.mp4\tfall")
    assert read_spans(tmp_path, ["day/a.mp4", "day/b.mp4"]) == [Span("day/a.mp4", "fall")]
    assert caplog.messages == [f"{tmp_path / name}: skipped clips without a row: day/b.mp4"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("annotations.csv", "file,class\nday/a.mp4,fall", "is a label table, but only .*labels.csv is read"),
        ("day/labels.csv", "file,class\na.mp4,fall", "is a label table"),
        ("day/ADL.csv", "File Name,Classes\na.mp4,Sitting[0 to 1]", "`Classes` contains times"),
        ("project-1.json", '[{"lead_time": 3}]', "is a Label Studio export"),
        ("labels.json", '{"a.mp4": "fall"}', "is JSON"),
        ("day/a.eaf", '<?xml version="1.0"?><ANNOTATION_DOCUMENT>', "is an ELAN document"),
    ],
)
def test_directory_names_do_not_replace_other_labels(tmp_path, name, text, message):
    (tmp_path / "day").mkdir()
    (tmp_path / name).write_text(text)
    with pytest.raises(AeroactError, match=message):
        read_spans(tmp_path, ["day/a.mp4"])


def test_label_table_beside_labels_csv_is_named(tmp_path, caplog):
    for name in ("labels.csv", "more.csv"):
        (tmp_path / name).write_text("video,label\na.mp4,fall")
    read_spans(tmp_path, ["a.mp4"])
    assert caplog.messages == [f"{tmp_path / 'labels.csv'}: skipped other label tables: more.csv"]


def test_class_lists_and_redundant_tables_are_skipped(tmp_path):
    files = {"labels.txt": "fall\nwave", "labels.json": '["fall"]', "index.csv": "file,class\nfall/a.mp4,fall"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert read_spans(tmp_path, ["fall/a.mp4"]) == [Span("fall/a.mp4", "fall")]


def test_class_directories_accept_every_video_suffix(tmp_path):
    suffixes = ["flv", "3gp", "asf", "MXF", "ogv", "h264", "hevc", "gif", "y4m", "vob", "insv", "dav", "mjpg", "nut"]
    names = {f"fall/a.{suffix}" for suffix in suffixes}
    images = ["fall/frames/1.jpg", "fall/frames/2.jpg", "fall/frames/preview.gif"]
    assert {span.clip for span in read_spans(tmp_path, [*names, *images])} == names | {"fall/frames"}


def test_skipped_entries_are_named_in_bounded_lines(tmp_path, caplog):
    silent_names = ["fall/a.SRT", "fall/a.LRF", "fall/Thumbs.db", "fall/._a.mp4", ".git/b.mp4"]
    read_spans(tmp_path, ["fall/a.mp4", "loose.mp4", *(f"wave/{index:02}.r3d" for index in range(50)), *silent_names])
    assert [message.removeprefix(f"{tmp_path}: skipped ") for message in caplog.messages] == [
        "directories without labelled clips: wave",
        "clips outside a class directory: loose.mp4",
        "files of other types: wave/00.r3d, wave/01.r3d, wave/02.r3d, wave/03.r3d, wave/04.r3d and 45 more",
    ]


def test_links_are_followed_once(tmp_path, caplog):
    (directory := tmp_path / "data/fall").mkdir(parents=True)
    links = {"day": "../../disk", "day again": "../../disk", "alias.mp4": "z.mp4", "broken.mp4": "missing"}
    for name, target in (links | {"loop": ".", "parent": "../..", "self": "self"}).items():
        (directory / name).symlink_to(target)
    spans = read_spans(tmp_path, ["data/fall/z.mp4", "disk/a.mp4"], "data")
    assert [span.clip for span in spans] == ["fall/day/a.mp4", "fall/z.mp4"]
    names = [message.rpartition(": ")[2] for message in caplog.messages]
    assert names == ["fall/broken.mp4, fall/self", "fall/loop, fall/parent", "fall/alias.mp4, fall/day again/a.mp4"]


def test_link_to_clip_of_other_split_is_rejected(tmp_path):
    (tmp_path / "test").mkdir()
    (tmp_path / "test/fall").symlink_to("../train/fall")
    with pytest.raises(AeroactError, match=r"train/fall/a\.mp4 and test/fall/a\.mp4 are one file in two splits"):
        read_spans(tmp_path, ["train/fall/a.mp4"])
