"""`make repro`: point the checkout at a dataset, run the pipeline, and print a summary."""

import subprocess
import sys
from pathlib import Path

import typer

from aeroact.errors import report_errors
from aeroact.params import Params
from aeroact.project import paths
from aeroact.project.scaffold import set_dataset, validate_dataset
from aeroact.utils.records import read_json
from aeroact.utils.yaml_files import read_yaml


def run_pipeline(data: str = "", data_format: str = "") -> None:
    """Run `dvc repro`, on `data` in `data_format` if either is given."""
    if data or data_format:
        set_dataset(paths.PARAMS, validate_dataset(Path(data) if data else None, data_format or None))
    if status := subprocess.run(["dvc", "repro"], check=False).returncode:
        sys.exit(status)
    metrics = read_json(paths.METRICS)
    dataset = read_yaml(Params, paths.PARAMS).dataset
    source = "generated signals (this says little about real people)" if dataset.format == "signals" else dataset.path
    print(
        f"\nTrained on {source}\n"
        f"On {metrics['test_clips']} test clips: accuracy {metrics['accuracy']:.1%},"
        f" macro F1 {metrics['macro_f1']:.1%}, Jaccard {metrics['jaccard']:.1%}\n"
        f"Report:           {paths.REPORT}\n"
        f"Try the model:    .venv/bin/aeroact recognize VIDEO --model {paths.BUNDLE} --video out.mp4\n"
        "Compare runs:     .venv/bin/mlflow ui\n"
        "Your own videos:  make repro DATA=PATH   (a directory per class, or a label CSV)"
    )


if __name__ == "__main__":
    with report_errors():
        typer.run(run_pipeline)
