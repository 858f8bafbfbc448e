"""The time and peak memory of commands and DVC stages, and a cache without tracks to measure them with."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import yaml

import aeroact
from aeroact.project.editing import edit_yaml
from aeroact.project.scaffold import create_project
from aeroact.utils.system import get_cache_directory

# A child's peak memory includes its parent's size at the fork, so the command is started by this small process.
_LAUNCHER = """import resource, subprocess, sys, time
start_time = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def measure_command(*command: object, cwd: Path | None = None) -> tuple[float, float]:
    """Run `command` in `cwd`, and return its seconds and the peak megabytes of its largest process."""
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    output = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *map(str, command)], cwd=cwd, env=environment)
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def measure_stages(data: Path, data_format: str, epochs: int) -> Iterator[tuple[str, float, float]]:
    """Yield (stage, seconds, megabytes) for a new project on `data`, with DVC's start-up, and last a no-op repro."""
    with tempfile.TemporaryDirectory() as directory:
        create_project(project := Path(directory), data, data_format)
        with edit_yaml(project / "params.yaml") as params:
            params["train"]["epochs"] = epochs
        for stage in yaml.safe_load((project / "dvc.yaml").read_text())["stages"]:
            yield stage, *measure_command("dvc", "repro", "--single-item", stage, cwd=project)
        yield "no-op repro", *measure_command("dvc", "repro", cwd=project)


@contextmanager
def use_empty_track_cache(width: int, height: int) -> Iterator[Path]:
    """Set `AEROACT_CACHE` to a temporary cache that links to all of the user's but its tracks, and yield its `tracks`.

    The weights are converted, and compiled for frames of `width` x `height`, beforehand, so that neither is timed.
    """
    aeroact.Recognizer().prepare(width, height)
    shared_paths = [path.absolute() for path in get_cache_directory().iterdir() if path.name != "tracks"]
    with tempfile.TemporaryDirectory() as directory, patch.dict(os.environ, AEROACT_CACHE=directory):
        for path in shared_paths:
            Path(directory, path.name).symlink_to(path)
        yield Path(directory, "tracks")
