"""Skeletons and actions, frame by frame."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from aeroact.api.frame_input import FrameInput
from aeroact.api.overrides import Overrides
from aeroact.engines.engine import Engine
from aeroact.engines.weights import SEA_DETECTOR
from aeroact.errors import AeroactError
from aeroact.outputs.frame_result import FrameResult
from aeroact.params import PerceptionParams, PreprocessParams, Rate
from aeroact.perception.models import MODEL_PARAMETERS, list_required_models, resolve_model_file
from aeroact.perception.pipeline import PosePipeline
from aeroact.recognition.bundle import CLASSIFIER_FILE, Bundle
from aeroact.recognition.event_pipeline import EventPipeline, create_sighting_config, require_layout
from aeroact.recognition.events import Event, Notice
from aeroact.recognition.marshalling import MarshallerChoice
from aeroact.skeleton.layouts import COCO17, Layout
from aeroact.skeleton.poses import Array, Poses
from aeroact.utils.records import validate_data
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.reader import Frame, VideoReader

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from aeroact.telemetry.locator import Locator

FilePath = str | PathLike[str]
_NO_MODEL = "none"


class Settings(TypedDict, total=False):
    """Parameters that override those of the bundle, or the defaults. None overrides nothing."""

    rate: Rate | None
    weights: FilePath | None
    detector: FilePath | None
    classes: Sequence[str] | None
    keypoints: FilePath | None
    set: Mapping[str, object] | None


def open_bundle(model: FilePath | None) -> Bundle | None:
    """Return the bundle `model`, by default `icao`, or None for the name `none`."""
    return None if str(model) == _NO_MODEL and not Path(_NO_MODEL).is_dir() else Bundle.from_name(model)


def create_pose_pipeline(model: Bundle | FilePath | None = None, **settings: "Unpack[Settings]") -> PosePipeline:
    """Return a pipeline with the perception models of the bundle `model`, or the defaults, and with `settings`."""
    bundle = model if model is None or isinstance(model, Bundle) else open_bundle(model)
    assignments = Overrides.from_mapping(settings.pop("set", None))
    assignments.require_perception_only("only skeletons are extracted")
    keywords = {key: value for key, value in settings.items() if value is not None}
    for key in keywords.keys() & assignments.perception.keys():
        raise AeroactError(f"set: perception.{key}: is also given as `{key}`")
    overrides = {
        key: fspath(x) if isinstance(x, PathLike) else x for key, x in (keywords | assignments.perception).items()
    }
    defaults = bundle.metadata.perception if bundle else PerceptionParams()
    params = validate_data(PerceptionParams, defaults.model_dump() | overrides, "")
    if "classes" in overrides and "detector" not in overrides:
        raise AeroactError("`classes` requires `detector`: classes are selected when its weights are converted")
    model_files = {}
    for name in list_required_models(params):
        if bundle and MODEL_PARAMETERS[name] not in overrides:
            if bundle.has_file(name):
                model_files[name] = bundle.get_verified_path(name)
                continue
            bundle.require_known_weights(MODEL_PARAMETERS[name])
        model_files[name] = resolve_model_file(name, params)
    return PosePipeline(model_files, params, bundle.metadata.preprocess if bundle else PreprocessParams())


def _is_at_sea(bundle: Bundle | None, detector: FilePath | None) -> bool:
    return SEA_DETECTOR in (detector, bundle and bundle.metadata.perception.detector)


def create_event_pipeline(
    bundle: Bundle | None,
    layout: Layout,
    source: object,
    overrides: Overrides,
    announce: bool,
    marshaller: MarshallerChoice | None,
    detector: FilePath | None = None,
) -> EventPipeline:
    """Return the pipeline of `bundle` with `overrides`, or one without a classifier, for the `layout` of `source`.

    If the bundle's detector or `detector` is the sea detector, it reports everyone by default.
    """
    if bundle is None:
        overrides.require_perception_only(f"the model is `{_NO_MODEL}`")
        if marshaller is not None:
            raise AeroactError(f"marshaller: has no effect, as the model is `{_NO_MODEL}`")
        return EventPipeline(create_sighting_config(layout), None, announce)
    require_layout(bundle, layout, source)
    if _is_at_sea(bundle, detector):
        overrides = replace(overrides, classifier={"events.report_all": True} | overrides.classifier)
    config = overrides.apply_to_config(bundle.metadata)
    return EventPipeline(config, Engine(bundle.get_verified_path(CLASSIFIER_FILE)), announce, marshaller)


class PoseTracker:
    """Tracked skeletons, frame by frame, from the perception models of the bundle `model` or the defaults.

    Pass `bgr` for OpenCV's channel order, and `mirror` to flip each frame of a source that shows a mirror image.
    """

    def __init__(
        self, model: FilePath | None = None, *, bgr: bool = False, mirror: bool = False, **settings: "Unpack[Settings]"
    ) -> None:
        self._pipeline, self._input = create_pose_pipeline(model, **settings), FrameInput(bgr, mirror)

    def __call__(self, image: Array, time: float) -> Poses:
        """Return the poses in `image`, a frame [height, width, 3] captured at `time` seconds."""
        return self._pipeline.process_frame(*self._input.convert_frame(image, time))

    def reset(self) -> None:
        """Discard all tracks, before another video."""
        self._pipeline.reset()


class Recognizer:
    """Timed actions, frame by frame, from the bundle `model`, or only sightings with "none". Events are named `clip`.

    With `announce`, an event is also returned when it starts, with no `end`, and a sighting again each second. With
    `marshaller`, only that person's actions are returned. `bgr` and `mirror` are as for `PoseTracker`. The attribute
    `poses` holds the latest poses.
    """

    def __init__(
        self,
        model: FilePath | None = None,
        *,
        clip: str = "",
        announce: bool = False,
        marshaller: MarshallerChoice | None = None,
        bgr: bool = False,
        mirror: bool = False,
        **settings: "Unpack[Settings]",
    ) -> None:
        bundle, overrides = open_bundle(model), Overrides.from_mapping(settings.get("set"))
        source, detector = clip or "video", settings.get("detector") or overrides.perception.get("detector")
        self._event_pipeline = create_event_pipeline(bundle, COCO17, source, overrides, announce, marshaller, detector)
        self.is_at_sea = _is_at_sea(bundle, detector)
        settings["set"] = overrides.perception
        self._pose_pipeline, self._input = create_pose_pipeline(bundle, **settings), FrameInput(bgr, mirror)
        self.rate, self.poses = self._pose_pipeline.params.rate, Poses.empty(COCO17)
        self.labels, self._marshaller_choice = self._event_pipeline.config.labels, marshaller
        self.start_clip(clip)

    def start_clip(self, clip: str) -> None:
        """Give later events the name `clip`."""
        self.clip = clip
        self._event_pipeline.start_clip(clip)

    def enable_action_updates(self) -> None:
        """With `announce`, also return each open action again each second."""
        self._event_pipeline.should_update_actions = True

    @property
    def is_frozen(self) -> bool:
        """Whether the video has been frozen for at least a second, as of the latest frame."""
        return self._pose_pipeline.is_frozen

    def __call__(self, image: Array, time: float) -> list[Event | Notice]:
        """Process `image`, a frame [height, width, 3] captured at `time` seconds; return the events that end."""
        return self.process_frame(*self._input.convert_frame(image, time))

    def process_frame(self, buffer: FrameBuffer, time: float) -> list[Event | Notice]:
        """Process the decoded frame `buffer`, captured at `time` seconds, and return the events that end."""
        self.poses = self._pose_pipeline.process_frame(buffer, time)
        return self._event_pipeline.update(self.poses, time)

    def process_video(self, video: VideoReader, show_progress: bool) -> Iterator[tuple[Frame, list[Event | Notice]]]:
        """Yield each frame of `video` that `rate` selects, with the events that end in it. It reads ahead."""
        for frame, poses in self._pose_pipeline.process_video(video, show_progress):
            self.poses = poses
            yield frame, self._event_pipeline.update(poses, frame.time)

    def process_photo(self, buffer: FrameBuffer) -> list[Event]:
        """Return one sighting for each person in the photo `buffer`."""
        self.poses = self._pose_pipeline.process_photo(buffer)
        return self._event_pipeline.create_photo_sightings(self.poses)

    def skip_frame(self, buffer: FrameBuffer, time: float) -> None:
        """Update only `is_frozen` with the frame `buffer` at `time` seconds, so that it starts no event."""
        self._pose_pipeline.process_frame(buffer, time)

    def prepare(self, width: int, height: int) -> None:
        """Compile the models for frames of `width` x `height`, so that no frame waits for compilation."""
        self._pose_pipeline.prepare((width, height))

    def get_frame_result(self, frame: Frame, delay: float | None, locator: "Locator | None") -> FrameResult:
        """Return the result for `frame`, the latest one, which was ready `delay` seconds after its arrival."""
        statuses = list(map(self._event_pipeline.get_status, self.poses.track.tolist()))
        marshaller = self._event_pipeline.marshaller_filter
        locked_track = marshaller.locked_track if marshaller else None
        return FrameResult(
            frame, self.poses, statuses, locked_track, delay, self.clip, self._marshaller_choice, locator
        )

    def close_tracks(self) -> list[Event | Notice]:
        """Return the open events, at a gap in the video. Later tracks get new ids."""
        self._pose_pipeline.clear_tracks()
        return self._event_pipeline.finish()

    def finish(self) -> list[Event | Notice]:
        """Return the open events, and reset for another video."""
        results = self._event_pipeline.finish()
        self._pose_pipeline.reset()
        self._event_pipeline.start_clip(self.clip)
        return results
