"""The commands of the base install."""

import logging
import os
from pathlib import Path
from typing import Annotated, Any

import typer

import aeroact
from aeroact.cli.options import (
    ClassOption,
    DetectorOption,
    KeypointsOption,
    MirrorOption,
    OverwriteOption,
    RateOption,
    SetOption,
    WeightsOption,
    install_stop_handler,
    parse_settings,
)

logger = logging.getLogger(__name__)

_SOURCE_VARIABLE = "AEROACT_SOURCE"  # not typer's `envvar`, which splits a list's value at each space


def recognize(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="Videos, photos or directories of them; or one skeleton store, camera index or URL"
            f" [default: ${_SOURCE_VARIABLE}].",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="NAME|BUNDLE",
            help="icao (marshalling signals), maritime (people in the water), none (people only), a trained bundle,"
            " or models:/NAME@ALIAS in MLflow [default: icao].",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write a table, snapshots, a review page and maps.")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="OUT.mp4", help="Also write a copy with the results drawn.")
    ] = None,
    view: Annotated[bool, typer.Option("--view", help="Serve a live view for the browser.")] = False,
    view_at: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve it at this address [default: 127.0.0.1:8765].")
    ] = None,
    alert: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            envvar="AEROACT_ALERT",
            help="Send events to a MAVLink connection, cot://HOST:PORT or an HTTP webhook. Repeatable.",
        ),
    ] = None,
    marshaller: Annotated[
        str | None, typer.Option(metavar="auto|TRACK", help="Accept one track; auto locks on identify_gate.")
    ] = None,
    telemetry: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|URL",
            help="A DJI .SRT, a .tlog, or a MAVLink connection such as udpin:127.0.0.1:14550"
            " [default: the subtitles beside or inside the video].",
        ),
    ] = None,
    fov: Annotated[float | None, typer.Option(metavar="DEGREES", help="The frame's horizontal field of view.")] = None,
    pitch: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="The camera's pitch: 0 is level, -90 is down.")
    ] = None,
    heading: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="The camera's heading from true north.")
    ] = None,
    ground_offset: Annotated[
        float | None, typer.Option(metavar="METRES", help="The height of the ground or water above take-off.")
    ] = None,
    telemetry_offset: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="The telemetry's time at the first frame; for a live source, minus its latency."
        ),
    ] = None,
    fixed_camera: Annotated[
        bool, typer.Option("--fixed-camera", help="The camera has no gimbal: --pitch is relative to the airframe.")
    ] = False,
    water: Annotated[
        bool, typer.Option("--water", help="The people are in the water: locate their centres, not their feet.")
    ] = False,
    rate: RateOption = None,
    weights: WeightsOption = None,
    detector: DetectorOption = None,
    classes: ClassOption = None,
    keypoints: KeypointsOption = None,
    assignments: SetOption = None,
    mirror: MirrorOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Print each person's timed actions and sightings, as JSON Lines."""
    from aeroact.video.stream import is_live_source

    if not (sources := sources or list(filter(None, [os.environ.get(_SOURCE_VARIABLE)]))):
        raise typer.BadParameter(f"none is given, and {_SOURCE_VARIABLE} is not set", param_hint="SOURCE")
    settings = parse_settings(rate, weights, detector, classes, keypoints, assignments)
    choice: Any = int(marshaller) if marshaller and marshaller.isdecimal() else marshaller
    stop, is_complete = install_stop_handler(), False

    def handle_finish() -> None:
        nonlocal is_complete
        is_complete = not stop.is_set()
        if is_complete and (view or view_at):
            logger.info("finished; the live view stays open until Ctrl-C")
            stop.wait()

    # Standard output carries only events: what any library prints, from Python or from C, goes to standard error.
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as event_stream:
        os.dup2(2, 1)
        for event in aeroact.recognize(
            sources,
            model,
            out=out,
            video=video,
            view=view_at or view,
            alert=alert or (),
            marshaller=choice,
            mirror=mirror,
            overwrite=overwrite,
            telemetry=telemetry,
            fov=fov,
            pitch=pitch,
            heading=heading,
            ground_offset=ground_offset,
            telemetry_offset=telemetry_offset,
            fixed_camera=fixed_camera,
            water=water,
            stop=stop,
            on_finish=handle_finish,
            progress=True,
            **settings,
        ):
            print(event.to_json(), file=event_stream, flush=True)
    if not (is_complete or is_live_source(sources[0])):  # a signal is the normal end of a live source only
        raise typer.Exit(130)


def extract(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...")],
    out: Annotated[Path, typer.Option(metavar="FILE.parquet", help="The skeleton store to write.")],
    rate: RateOption = None,
    model: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="Use this bundle's pose model and settings.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", envvar="RAY_ADDRESS", help="Distribute the videos over Ray.")
    ] = None,
    weights: WeightsOption = None,
    detector: DetectorOption = None,
    classes: ClassOption = None,
    keypoints: KeypointsOption = None,
    assignments: SetOption = None,
    mirror: MirrorOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Turn videos into tracked skeletons."""
    from aeroact.utils.system import exit_on_sigterm

    settings = parse_settings(rate, weights, detector, classes, keypoints, assignments)
    with exit_on_sigterm():
        aeroact.extract(
            videos, out, model=model, cluster=cluster, mirror=mirror, overwrite=overwrite, progress=True, **settings
        )


def build(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="A directory, models:/NAME@ALIAS, or a name.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Copy the bundle there first.")] = None,
) -> None:
    """Add the perception models that a bundle lacks, then build, verify and time this machine's engines."""
    from aeroact.deploy.build import build_bundle
    from aeroact.recognition.bundle import Bundle

    print(build_bundle(Bundle.from_name(bundle), out))
