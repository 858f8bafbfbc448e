"""Time and peak memory of each stage on a generated set the size of NTU-120: `python -m benchmarks.ntu_scale`.

The files are in NTU's format, with 71 frames on average and two people in a fifth of them. Their poses are
random, so accuracy is meaningless. It trains for one epoch, and needs 20 GB of temporary disk space.
"""

import tempfile
from itertools import islice, product
from pathlib import Path
from random import Random

import typer

from benchmarks.measurement import measure_stages


def generate_dataset(directory: Path, clip_count: int) -> None:
    """Write `clip_count` skeleton files to `directory`."""
    rng = Random(0)

    def format_joint(height: float) -> str:
        return f"{rng.gauss(0, 0.1):.6f} {rng.gauss(height, 0.1):.6f} {rng.gauss(3, 0.1):.6f} 0 0 0 0 0 0 0 0 2"

    poses = ["\r\n".join(["25", *(format_joint(index / 15) for index in range(25)), ""]) for _ in range(4096)]
    recordings = product((1, 2), (1, 2, 3), (1, 2), range(1, 107), range(1, 121))
    for setup, camera, repetition, performer, action in islice(recordings, clip_count):
        length, ids = rng.randint(30, 112), [72057594037931101, 72057594037931102][: 1 + (action % 5 == 0)]
        frames = ("".join(f"{body} 0 1 1 1 1 0 0 0 2\r\n{rng.choice(poses)}" for body in ids) for _ in range(length))
        text = f"{length}\r\n" + "".join(f"{len(ids)}\r\n{frame}" for frame in frames)
        name = f"S{setup:03}C{camera:03}P{performer:03}R{repetition:03}A{action:03}.skeleton"
        (directory / name).write_bytes(text.encode())


def main(clips: int = 114_000) -> None:
    """Print each stage's seconds and peak memory on `--clips` generated clips."""
    with tempfile.TemporaryDirectory() as data:
        generate_dataset(Path(data), clips)
        print(f"{clips} clips\n{'stage':14}{'seconds':>9}{'peak MB':>9}")
        for stage, seconds, megabytes in measure_stages(Path(data), "ntu", epochs=1):
            print(f"{stage:14}{seconds:9.0f}{megabytes:9.0f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
