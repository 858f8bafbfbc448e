"""The commands of `aeroact detector`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from aeroact.cli.options import OnnxOption, OverwriteOption
from aeroact.errors import require_extra

DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="Boxes: COCO JSON, an Ultralytics YAML file, or a directory with either.")
]
ClassOption = Annotated[
    list[str] | None, typer.Option("--class", metavar="NAME", help="A class in DATA that is a person. Repeatable.")
]


def _print_metrics(metrics: dict[str, float]) -> None:
    for name, value in metrics.items():
        print(f"{name:<28}{value:.{0 if 'count' in name else 3}f}")


def train(
    data: DataArgument,
    out: OnnxOption,
    init: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="The detector to fine-tune: sea, thermal, a file, or none.")
    ] = "auto",
    scene: Annotated[Literal["auto", "sea", "thermal", "land"], typer.Option(help="Selects augmentation.")] = "auto",
    steps: Annotated[int | None, typer.Option(metavar="N", help="[default: 2000, or 8000 from scratch]")] = None,
    validation_share: Annotated[float, typer.Option(metavar="FRACTION", help="Of the people, by flight.")] = 0.2,
    threshold: Annotated[
        float | None, typer.Option(metavar="SCORE", help="The raw score to accept [default: the best on validation].")
    ] = None,
    flight_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Extracts the flight from an image's path.")
    ] = None,
    classes: ClassOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Train a small person detector for --detector."""
    require_extra("torch")
    from aeroact.detectors.commands import train_detector

    metrics = train_detector(
        data,
        out,
        init=init,
        scene=scene,
        steps=steps,
        validation_share=validation_share,
        threshold=threshold,
        flight_pattern=flight_pattern,
        classes=classes,
        overwrite=overwrite,
    )
    _print_metrics(metrics)


def evaluate(
    detector: Annotated[str, typer.Argument(metavar="NAME_OR_FILE", help="sea, thermal, or a detector's file.")],
    data: DataArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For metrics.json and errors.jpg [default: NAME-on-DATA].")
    ] = None,
    min_score: Annotated[float, typer.Option(metavar="SCORE", help="As perception.min_score.")] = 0.35,
    classes: ClassOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Score a detector on annotated images."""
    require_extra("mlflow")
    from aeroact.detectors.commands import evaluate_detector

    _print_metrics(evaluate_detector(detector, data, out, min_score=min_score, classes=classes, overwrite=overwrite))
