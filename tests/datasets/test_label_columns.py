"""The names and units of label columns, ignored columns, and the exports of other annotation tools."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact import AeroactError
from aeroact.datasets.labels.csv_table import CsvTable
from aeroact.datasets.labels.label_csv import RowParser
from aeroact.datasets.manifest import Span
from tests.support.label_tables import BORIS_TABLE, ELAN_TABLE, read_spans

WAVE = Span("a.mp4", "wave", 0.2, 90.0)


def read_table(directory, text, name="labels.csv"):
    (directory / name).write_bytes(text.encode())
    return read_spans(directory, ["a.mp4", "b.mp4"], name)


@pytest.mark.parametrize(
    "text",
    [
        "video,label,start_time,end_time\na.mp4,wave,0.2,90",
        "File Name,Class,Begin,Stop\na.mp4,wave,0.2,90",
        "filename,action,startTime,endTime\na.mp4,wave,0.2,90",
        "path,behaviour,onset,offset\na.mp4,wave,0.2,90",
        "video_id,activity,from,to\na,wave,0.2,90",
        "video,label,start,duration\na.mp4,wave,0.2,89.8",
        "video,label,end,duration\na.mp4,wave,90,89.8",
        "video,label,start (ms),end (ms)\na.mp4,wave,200,90000",
        "video,label,start_ms,duration_ms\na.mp4,wave,200,89800",
        "video,label,Start [sec],End in minutes\na.mp4,wave,0.2,1.5",
        "video;label;start (hh:mm:ss);end (min:sec)\na.mp4;wave;00:00:00,2;1:30",
        "video,label,start,start_ms,end,duration\na.mp4,wave,0.2,200,90,89.8",
        "video,label,start,end,start_frame,end_frame,length\na.mp4,wave,0.2,90,5,2250,120",
        "video,path,label,category,start,end\na.mp4,/raw/a.mp4,wave,greeting,0.2,90",
        "video,label,start,end\n/Users/ann/no such directory/a.mp4,wave,0.2,90",
    ],
)
def test_label_table_reads_usual_names_and_units(tmp_path, text):
    assert read_table(tmp_path, text) == [WAVE]


@pytest.mark.parametrize("names", ["subject_id,set", "Participant,Subset", "person,partition", "ActorID,data_split"])
def test_label_table_reads_subject_and_split_synonyms(tmp_path, names):
    spans = read_table(tmp_path, f"video,label,{names}\na.mp4,wave,ann,Testing")
    assert spans == [Span("a.mp4", "wave", subject="ann", split="test")]


@given(st.integers(0, 10**7), st.integers(1, 10**6))
def test_row_parser_gives_same_times_in_each_unit(start_ms, duration_ms):
    def parse_times(header, *cells):
        span = RowParser(CsvTable(["video", "label", *header])).parse_span(["a", "b", *cells])
        return span.start, span.end

    expected = parse_times(["start", "end"], str(start_ms / 1000), str((start_ms + duration_ms) / 1000))
    assert parse_times(["start_ms", "duration (ms)"], str(start_ms), str(duration_ms)) == expected


def test_label_table_names_ignored_columns_in_one_warning(tmp_path, caplog):
    header = ",video,label,weather,width,height,date,video_duration,note start,"
    spans = read_table(tmp_path, f"{header}\n0,a.mp4,wave,wet,480,640,2026-05-01,12,0:05,")
    assert spans == [Span("a.mp4", "wave")]
    names = "column 1, `weather`, `width`, `height`, `date`, `video_duration`, `note start`"
    assert caplog.messages == [f"{tmp_path / 'labels.csv'}: ignored columns: {names}"]


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("start_frame,end_frame", "5,50", "`start_frame` holds frame numbers"),
        ("start,last frame", "1,50", "`last frame` holds frame numbers"),
        ("timestamp", "4.5", "`timestamp` may be a time.* rename it to `note timestamp`"),
        ("start (h),end (h)", "0.1,0.2", r"`start \(h\)` may be a time"),
        ("offset,duration", "1,2", "`duration` requires a `start` column"),
        ("Anfang,Ende", "1.5,3", "`Anfang` may be a time"),
        ("strat,end", "1.5,3", "`strat` may be a time"),
        ("sujet", "ann", "`sujet` may be the subject"),
        ("when", "0:05 - 0:09", "`when` may be a time"),
        ("volunteer", "ann", "`volunteer` may be the subject"),
        ("fold", "3", "`fold` may be the split"),
        ("is_test", "TRUE", "`is_test` may be the split"),
        ("usage", "Training", "`usage` may be the split"),
        ("set", "3", "`set` is '3', not one of .* `note set`"),
        ("class", "fall", r"line 2: `class` \('fall'\) disagrees with `label`"),
        ("file", "b.mp4", "`file` .* disagrees with `video`"),
        ("start,start_ms", "2,2500", "`start_ms` .* disagrees with `start`"),
        ("start,end,duration", "1,3,60", "`duration` .* disagrees with the start and end"),
        ("start,duration", "1,0", "must have a duration"),
        ("start (ms)", "1.500", "ambiguous; write 1500 or 1.5000"),
    ],
)
def test_label_table_rejects_column_that_may_change_result(tmp_path, columns, cells, message):
    with pytest.raises(AeroactError, match=message):
        read_table(tmp_path, f"video,label,{columns}\na.mp4,wave,{cells}")


def test_label_table_reads_elan_export(tmp_path):
    assert read_table(tmp_path, ELAN_TABLE, "export.txt") == [WAVE, Span("b.mp4", "fall", 2.0, 5.125)]


def test_label_table_reads_boris_aggregated_events_and_names_points(tmp_path, caplog):
    assert read_table(tmp_path, BORIS_TABLE, "events.tsv") == [WAVE, Span("b.mp4", "fall", 2.0, 5.125, "ann")]
    assert caplog.messages[-1].endswith("skipped POINT events, which have no duration: line 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('video,label\na.mp4,"[{""start"":2,""labels"":[""wave""]}]"', "line 2: `label` contains JSON"),
        ('id,video,videoLabels\n1,a.mp4,"[{""ranges"":[]}]"', "line 2: `videoLabels` contains JSON"),
        ("File Name,Length (seconds), Classes\na.mp4,08, Sitting[0 to 1]; Lying[2 to 8]", "`Classes` contains times"),
        ("video,kind\na.mp4,wave", "the columns are video, kind"),
        ("Time\tMedia file path\tBehavior\tStatus\n3.3\ta.mp4\twave\tSTART", "BORIS's list of START and STOP"),
        (BORIS_TABLE.replace("STATE", "START"), "BORIS's list of START and STOP"),
        (BORIS_TABLE.replace("second", "first"), "observation 'first' has several media files"),
        (BORIS_TABLE.replace("\t0.000\t", "\t2.500\t"), "time offset of 2.500 s"),
        ("default\t\t00:00:00.200\t0.2\t00:01:30.000\t90.0\twave", "ELAN export without a header"),
        ("Begin Time - ss.msec\tEnd Time - ss.msec\tdefault\n1\t2\twave", "ELAN export without a `File` column"),
        ("Begin Time - msec\tleft\tright\tFile\n1\twave\t\ta.eaf", "rename one to `label`: `left`, `right`"),
        ("Begin Time - PAL\tdefault\tFile\n00:00:01:05\twave\ta.eaf", "holds frame numbers"),
        (json.dumps([{"annotations": [{"result": [{"from_name": "x"}]}]}]), "is a Label Studio export.* a CSV with"),
        ('<?xml version="1.0"?>\n<annotations>\n  <version>1.1</version>', "is a CVAT export"),
        (json.dumps({"_via_settings": {}}), "is a VIA"),
        (json.dumps({"images": [{"id": 1}], "annotations": []}, indent=2), "is a COCO"),
        ('<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT>', "is an ELAN document.* Tab-delimited"),
        (json.dumps({"project_format_version": "7.0"}), "is a BORIS project.* Aggregated events"),
        (json.dumps([["video", "label"], ["a.mp4", "wave"]]), "is JSON, which is not read"),
    ],
)
def test_label_table_names_export_that_is_not_read(tmp_path, text, message):
    with pytest.raises(AeroactError, match=message):
        read_table(tmp_path, text)
