"""Label tables with the headers of other annotation tools, and datasets of empty files."""

from aeroact.datasets.formats import read_dataset
from aeroact.params import DatasetParams

_ELAN_HEADER = [
    f"{name} - {unit}" for name in ("Begin Time", "End Time", "Duration") for unit in ("hh:mm:ss.ms", "ss.msec", "msec")
]
ELAN_TABLE = "\n".join(
    [
        '"#file:///Users/ann/a.mp4 -- offset: 0, duration: 00:02:00.000 / 120.000 / 120000, ms per sample: 40.0"',
        "",
        "\t".join([*_ELAN_HEADER, "default", "File", "File Path"]),
        "00:00:00.200\t0.2\t200\t00:01:30.000\t90.0\t90000\t00:01:29.800\t89.8\t89800\twave\ta.eaf\t/Users/ann/a.eaf",
        "00:00:02.000\t2.0\t2000\t00:00:05.125\t5.125\t5125\t00:00:03.125\t3.125\t3125\tfall\tb.eaf\t/Users/ann/b.eaf",
    ]
)
BORIS_TABLE = """\
Observation id|Observation date|Source|Time offset (s)|Media duration (s)|FPS (frame/s)|Subject|\
Observation duration by subject by observation|Behavior|Behavioral category|Behavior type|Start (s)|Stop (s)|\
Duration (s)|Media file name|Image index start|Image index stop|Image file path start|Comment start
first|2026-05-01 10:00|player #1:C:/v/a.mp4|0.000|120|25|No focal subject|89.8|wave||STATE|0.200|90.000|89.800|\
C:/v/a.mp4|5|2250|NA|
first|2026-05-01 10:00|player #1:C:/v/a.mp4|0.000|120|25|No focal subject|89.8|clap||POINT|7.000|7.000|NA|\
C:/v/a.mp4|175|175|NA|
second|2026-05-01 11:00|player #1:C:/v/b.mp4|0.000|120|25|ann|3.125|fall||STATE|2.000|5.125|3.125|\
C:/v/b.mp4|50|128|NA|
""".replace("|", "\t")


def read_spans(directory, names=(), path="."):
    """Create the empty files `names` in `directory`, and return the spans of the dataset at `path` in it."""
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    return read_dataset(DatasetParams(format="videos", path=path), directory).spans
