"""Label CSVs and directory-per-class layouts."""

import pytest

from aeroact import AeroactError
from aeroact.datasets.formats import read_dataset
from aeroact.datasets.manifest import Span
from aeroact.params import DatasetParams
from aeroact.text.descriptions import load_vocabulary

SPANS = [Span("day 1/a.mp4", "fall", 1.5, 75.0, "ann", "train"), Span("b.mp4", "wave", split="validation")]


def read_videos(directory, names, **params):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    return read_dataset(DatasetParams(format="videos", path=".", **params), directory)


def read_csv(directory, text):
    (directory / "labels.csv").write_bytes(text.encode())
    return read_videos(directory, [span.clip for span in SPANS]).spans


@pytest.mark.parametrize(
    "text",
    [
        "video,label,start,end,subject,split\nday 1/a.mp4,fall,1.5,75,ann,train\nb.mp4,wave,,,,validation\n",
        "\ufeffVideo;Label;Start;End;Subject;Split\r\n"
        "day 1\\a.mp4;fall;1,5;1:15;ann;Train\r\n;;;;;\r\nb.mp4;wave;;;;val",
        "\nnote, split, label, video, subject, start, end\n"
        '"a, b", train, fall , ./day 1/a.mp4, ann, 0:01.5, 75\n,val,wave,b.mp4',
        "sep=;\nFlight 7\n\nVideo;Label;Start (s);End (s);Subject;Split\n"
        "D:\\Flights\\DAY 1\\A.MP4;fall;1,500;7,5e1;ann;train\nD:\\Flights\\b.mp4;wave;;;;val",
    ],
)
def test_label_csv_accepts_spreadsheet_dialects(tmp_path, text):
    assert read_csv(tmp_path, text) == SPANS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("film,kind\nb.mp4,wave", "no header row with the columns"),
        ("video,label\n", "no labels"),
        ("video,label\nb.mp4,wave\nc.mp4,wave", "line 3: c.mp4: no such file"),
        ("video,label\nb.mp4,", "line 2: `label` is empty"),
        ("video,label,start,end\nb.mp4,wave,3,2", "line 2: `end` .* must be after"),
        ("video,label,start\nb.mp4,wave,soon", "line 2: `start` is 'soon'"),
        ("video,label,start,end\nb.mp4,wave,1,5,2,5", "line 2: more cells than columns"),
        ("video,label,split\nb.mp4,wave,exam", "line 2: `split` is 'exam'"),
        ('video,label,x,y\nb.mp4,wave,"1,234",5', "line 2: `x` is '1,234', which is ambiguous"),
        ("video;label;start;end\nb.mp4;wave;1,5;1.234", "line 2: `end` is '1.234', which is ambiguous"),
        ("video,label,start\nb.mp4,wave,1:75", "line 2: `start` is '1:75'"),
        ('video,label\nb.mp4,"wave\nb.mp4,fall', "line 3: `label` contains a line break"),
        ("video,label\nC:\\one\\b.mp4,wave\nC:\\two\\b.mp4,fall", "line 3: C:/two/b.mp4: no such file"),
        ("video,label,x\nb.mp4,wave,4", "requires both"),
        ("video,label\nb.mp4,wave\nday 1/a.mp4,Wave", "'wave' collides with 'Wave'"),
        ("video,label,subject\nb.mp4,wave,Ann\nday 1/a.mp4,fall,ann", "the subject 'ann' collides with 'Ann'"),
        ("video,label\nb.mp4,No action", "collides with 'no_action'"),
    ],
)
def test_label_csv_rejects_invalid_content(tmp_path, text, message):
    with pytest.raises(AeroactError, match=message):
        read_csv(tmp_path, text)


def test_class_directories_label_videos_and_skip_other_files(tmp_path):
    names = ["fall/s1_a.MP4", "fall/._s1_a.MP4", "fall/s1_a.SRT", "wave/day/s2_b.mov", ".trash/c.mp4", "loose.mp4"]
    spans = read_videos(tmp_path, names, subject_pattern=r"(s\d)_").spans
    assert spans == [Span("fall/s1_a.MP4", "fall", subject="s1"), Span("wave/day/s2_b.mov", "wave", subject="s2")]


def test_read_dataset_matches_shipped_descriptions_by_label(tmp_path):
    descriptions = read_videos(tmp_path, ["Call for help/a.mp4", "diving/b.mp4"]).descriptions
    assert descriptions == {"Call for help": load_vocabulary("maritime")["call_for_help"]}


def test_read_dataset_rejects_unknown_split(tmp_path):
    with pytest.raises(AeroactError, match="split is 'loso', but this dataset has labels"):
        read_videos(tmp_path, ["wave/a.mp4"], split="loso")
