"""Each stage at a base size, and at ten times the clips, length or people: `python -m benchmarks.scale`."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measurement import measure_stages, use_empty_track_cache
from tests.support.synthetic_video import render_scene, write_video

FPS, SPAN_SECONDS, FRAME_SIZE = 15, 4, (1280, 720)
SIZES = {"base": (12, 1, 1), "clips": (120, 1, 1), "length": (12, 10, 1), "people": (12, 1, 10)}


def generate_dataset(directory: Path, clip_count: int, span_count: int, person_count: int) -> None:
    """Write `clip_count` videos to `directory`, in which `person_count` people stand or lean in `span_count` spans."""
    rng, rows = np.random.default_rng(0), ["video,label,start,end,x,y"]
    positions = [(130 + 255 * (index % 5), 190 + 340 * (index // 5)) for index in range(person_count)]
    for clip in range(clip_count):
        frames, height = [], rng.uniform(200, 260)
        for span in range(span_count):
            is_leaning = (clip + span) % 2
            tilts = 25 * is_leaning + 4 * np.sin(np.linspace(0, 2 * np.pi, FPS, endpoint=False) + rng.uniform(0, 6))
            period = [render_scene(FRAME_SIZE, *((0, x, y, height, tilt) for x, y in positions)) for tilt in tilts]
            frames += period * SPAN_SECONDS
            times = f"{span * SPAN_SECONDS},{(span + 1) * SPAN_SECONDS}"
            rows += [f"{clip}.mp4,{'lean' if is_leaning else 'stand'},{times},{x},{y}" for x, y in positions]
        write_video(directory / f"{clip}.mp4", frames, FPS)
    (directory / "labels.csv").write_text("\n".join(rows))


if __name__ == "__main__":
    table = {"stage": list(SIZES)}
    with use_empty_track_cache(*FRAME_SIZE) as tracks_directory:
        for name, size in SIZES.items():
            shutil.rmtree(tracks_directory, ignore_errors=True)  # "clips" begins with the same videos as "base"
            with tempfile.TemporaryDirectory() as data:
                generate_dataset(Path(data), *size)
                for stage, seconds, megabytes in measure_stages(Path(data), "videos", epochs=5):
                    table.setdefault(stage, []).append(f"{seconds:.1f} s, {megabytes:.0f} MB")
                    print(name, stage, table[stage][-1], file=sys.stderr, flush=True)
    for stage, cells in table.items():
        print("|", " | ".join([stage, *cells]), "|")
