"""`recognize`: checks its arguments, then runs the job for videos and photos, a skeleton store or a live source."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from aeroact.api.file_job import FileJob
from aeroact.api.frames import FilePath, Recognizer, Settings, create_event_pipeline, open_bundle
from aeroact.api.live_job import LiveJob
from aeroact.api.overrides import Overrides
from aeroact.api.publisher import Publisher, Results
from aeroact.errors import AeroactError
from aeroact.outputs.annotate import VideoAnnotator
from aeroact.outputs.file_names import is_output_file
from aeroact.outputs.output import Output
from aeroact.outputs.recorder import Recorder
from aeroact.recognition.marshalling import MarshallerChoice
from aeroact.telemetry.options import TelemetryOptions
from aeroact.utils.overwrite import check_output_path
from aeroact.video.media import MediaFile, find_media_files
from aeroact.video.photos import read_photo
from aeroact.video.reader import VideoReader
from aeroact.video.stream import StreamReader, is_live_source
from aeroact.video.writer import check_video_suffix, read_video_source_ids

if TYPE_CHECKING:
    from typing_extensions import Unpack

_STORE_SUFFIX = ".parquet"
_TEMPORAL_PARAMETERS = {"rate", "search_seconds", "turned_sweep_seconds", "memory_seconds"}


def recognize(
    source: FilePath | int | Iterable[FilePath],
    model: FilePath | None = None,
    *,
    out: FilePath | None = None,
    video: FilePath | None = None,
    view: bool | str = False,
    alert: str | Sequence[str] = (),
    marshaller: MarshallerChoice | None = None,
    mirror: bool = False,
    overwrite: bool = False,
    telemetry: FilePath | None = None,
    fov: float | None = None,
    pitch: float | None = None,
    heading: float | None = None,
    ground_offset: float | None = None,
    telemetry_offset: float | None = None,
    fixed_camera: bool = False,
    water: bool = False,
    stop: threading.Event | None = None,
    on_finish: Callable[[], None] | None = None,
    progress: bool = False,
    **settings: "Unpack[Settings]",
) -> Results:
    """Yield each action and sighting in `source` when it ends, and from a live source also while it lasts.

    `source` is a video, a photo, a directory or a list of those; or a skeleton store, a camera index or a URL. `model`
    is "icao", the default; "maritime"; a bundle directory; a `models:/` URI; or "none" for sightings only. Setting
    `stop` ends the open events and the iteration. `on_finish` is called once all outputs are complete, while the live
    view is still served. `progress` shows progress bars. The other keywords are the options of `aeroact recognize`,
    which docs/usage.md describes.
    """
    sources: list[FilePath | int] = list(source) if not isinstance(source, str | PathLike | int) else [source]
    if not sources:
        raise AeroactError("`source` is empty; expected at least one video, photo or directory")
    video_path, output_directory = (None if path is None else Path(path) for path in (video, out))
    if video_path:
        check_video_suffix(video_path)
    telemetry_options = TelemetryOptions(
        telemetry=None if telemetry is None else str(telemetry),
        fov=fov,
        pitch=pitch,
        heading=heading,
        ground_offset=ground_offset,
        telemetry_offset=telemetry_offset,
        fixed_camera=fixed_camera,
        water=water,
    )
    request = _Request(
        model=model,
        settings=settings,
        marshaller=marshaller,
        mirror=mirror,
        out=output_directory,
        video=video_path,
        view=view,
        alert=[alert] if isinstance(alert, str) else list(alert or ()),
        overwrite=overwrite,
        telemetry=telemetry_options,
        stop=stop or threading.Event(),
        on_finish=on_finish,
        progress=progress,
    )
    if not any(is_live_source(item) or _is_store(item) for item in sources):
        return _recognize_files([Path(str(item)) for item in sources], request)
    if len(sources) > 1:
        raise AeroactError("a live source or a skeleton store must be the only source")
    return (_recognize_stream if is_live_source(sources[0]) else _recognize_store)(str(sources[0]), request)


@dataclass(frozen=True)
class _Request:
    """The arguments of `recognize`, in uniform types."""

    model: FilePath | None
    settings: Settings
    marshaller: MarshallerChoice | None
    mirror: bool
    out: Path | None
    video: Path | None
    view: bool | str
    alert: list[str]
    overwrite: bool
    telemetry: TelemetryOptions
    stop: threading.Event
    on_finish: Callable[[], None] | None
    progress: bool

    def is_earlier_output(self, path: Path) -> bool:
        """Return whether an earlier run wrote `path` for `out`, or for the same `video`."""
        is_video_output = self.video is not None and path.resolve() == self.video.resolve()
        return is_output_file(path) or (is_video_output and bool(read_video_source_ids(path)))

    def create_outputs(self, name: str, files: list[MediaFile]) -> list[Output]:
        """Return the outputs for the source `name` with `files`, unopened. Each is imported only if it is used."""
        outputs: list[Output] = []
        if self.view:
            from aeroact.outputs.live_view import LiveView

            outputs.append(LiveView(name, self.view))
        if self.alert:
            from aeroact.outputs.alerts import Alerts

            outputs.append(Alerts(self.alert))
        if self.out:  # the last to be opened, as it removes earlier results
            from aeroact.outputs.event_directory import EventDirectory

            outputs.append(EventDirectory(self.out, name, files, self.overwrite))
        return outputs


def _is_store(source: FilePath | int) -> bool:
    return Path(str(source)).suffix.lower() == _STORE_SUFFIX


def _reject_options(options: Mapping[str, object], cause: str) -> None:
    for name, value in options.items():
        if value:
            raise AeroactError(f"{cause}; `{name}` requires a video")


def _recognize_stream(source: str, request: _Request) -> Results:
    stream = StreamReader(source)
    request.telemetry.check_sources([stream.name])
    if request.video:
        check_output_path(request.video, request.overwrite)
    outputs = request.create_outputs(stream.name, [])
    recognizer = Recognizer(
        request.model, clip=stream.name, marshaller=request.marshaller, announce=True, **request.settings
    )
    if request.video:
        outputs.append(Recorder(request.video, 30 if recognizer.rate == "all" else recognizer.rate))
    publisher = Publisher(outputs, request.telemetry, recognizer.labels, recognizer.is_at_sea)
    job = LiveJob(stream, recognizer, publisher, request.mirror, request.stop)
    return publisher.run(job.iter_results(), request.on_finish)


def _recognize_files(paths: list[Path], request: _Request) -> Results:
    files = find_media_files(paths, request.is_earlier_output)
    request.telemetry.check_sources([file.path for file in files])
    if all(file.is_photo for file in files):
        overrides = Overrides.from_mapping(request.settings.get("set"))
        overrides.require_perception_only("photos are not classified")
        options = {"video": request.video, "marshaller": request.marshaller, "rate": request.settings.get("rate")}
        options |= dict.fromkeys(_TEMPORAL_PARAMETERS & overrides.perception.keys(), True)
        _reject_options(options, f"{files[0].path}: is a photo")
    if len(files) == 1:  # an invalid file is rejected before any model is loaded
        read_photo(files[0].path) if files[0].is_photo else VideoReader(files[0].path).close()
    elif request.video:
        raise AeroactError(f"{request.video}: `video` requires exactly one source, but there are {len(files)}")
    annotator = VideoAnnotator(files[0].path, request.video, request.mirror, request.overwrite)
    name = paths[0].resolve().name if len(paths) == 1 else f"{files[0].clip} and others"
    outputs = request.create_outputs(name, files)
    recognizer = Recognizer(request.model, marshaller=request.marshaller, **request.settings)
    publisher = Publisher(outputs, request.telemetry, recognizer.labels, recognizer.is_at_sea)
    job = FileJob(files, recognizer, publisher, annotator, request.mirror, request.stop, request.progress)
    return publisher.run(job.iter_results(), request.on_finish)


def _recognize_store(source: str, request: _Request) -> Results:
    from aeroact.skeleton.store import StoreReader  # polars is slow to import, and video does not need it

    path, stop, overrides = Path(source), request.stop, Overrides.from_mapping(request.settings.get("set"))
    options = {"video": request.video, "view": request.view, "mirror": request.mirror, **request.settings, "set": None}
    _reject_options(options | dict.fromkeys(overrides.perception, True), f"{path}: a skeleton store has no frames")
    request.telemetry.check_sources([path])
    bundle, store = open_bundle(request.model), StoreReader(path)
    outputs = request.create_outputs(path.name, [MediaFile(path, clip) for clip in store.clips])
    pipeline = create_event_pipeline(bundle, store.layout, path, overrides, False, request.marshaller)
    publisher = Publisher(outputs, request.telemetry, pipeline.config.labels)

    def replay_clips() -> Results:
        for clip, frames in store.iter_frames(stop):
            yield from pipeline.replay_frames(clip, takewhile(lambda _: not stop.is_set(), frames))
            if stop.is_set():
                publisher.publish_omission(clip, "stopped; any later clips were not read")
                return

    return publisher.run(publisher.publish_events(replay_clips()), request.on_finish)
