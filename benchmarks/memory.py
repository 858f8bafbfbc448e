"""Memory over many API calls, and on a store with one long clip: `python -m benchmarks.memory`."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measurement import measure_command
from tests.support.synthetic_skeletons import synthesise_gestures, write_tracks
from tests.support.synthetic_video import render_action, write_video

CALL_COUNTS, ROW_COUNT, FPS = (1, 10, 25, 50), 1_000_000, 15
# In its own process, which has not imported the training libraries.
_API_SCRIPT = f"""import sys, aeroact, psutil
for call_count in range(1, {max(CALL_COUNTS)} + 1):
    list(aeroact.recognize(sys.argv[1]))
    if call_count in {CALL_COUNTS}:
        print(f"after {{call_count}} calls: {{psutil.Process().memory_info().rss / 2**20:.0f}} MB", file=sys.stderr)"""


def write_long_store(path: Path) -> Path:
    """Write a store with one clip of `ROW_COUNT` rows to `path`, and return `path`."""
    period, frames = synthesise_gestures(("flap", 10)), np.arange(ROW_COUNT, dtype=np.int32)
    return write_tracks(path, {"long": replace(period[frames % len(period)], frame=frames, time=frames / FPS)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        video = write_video(Path(directory, "clip.mp4"), render_action("lean", 0))
        measure_command("aeroact", "recognize", video)  # converts and compiles the models
        seconds, megabytes = measure_command(sys.executable, "-c", _API_SCRIPT, video)
        print(f"{max(CALL_COUNTS)} calls of aeroact.recognize: {seconds:.0f} s, peak {megabytes:.0f} MB")
        seconds, megabytes = measure_command("aeroact", "recognize", write_long_store(Path(directory, "long.parquet")))
        print(f"aeroact recognize on {ROW_COUNT:,} rows: {seconds:.0f} s, peak {megabytes:.0f} MB")
