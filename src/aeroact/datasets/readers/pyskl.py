"""The format `pyskl`: the annotation pickle of PYSKL and MMAction2."""

import logging
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aeroact.datasets.dataset import Dataset, Skeletons, concatenate_tracks, mask_zero_keypoints, select_official_split
from aeroact.datasets.manifest import Clip, Span
from aeroact.datasets.readers.pyskl_fields import Annotation, parse_name
from aeroact.datasets.readers.safe_pickle import load_pickle
from aeroact.errors import AeroactError
from aeroact.params import DatasetParams
from aeroact.skeleton.layouts import COCO17, KINECT20, NTU25, PENN13, Layout
from aeroact.skeleton.poses import Tracks
from aeroact.skeleton.store import ClipInfo
from aeroact.utils.records import validate_data

logger = logging.getLogger(__name__)

_FORMAT_NAME = "a PYSKL or MMAction2 annotation file"
_LAYOUTS = {(len(layout.joints), layout.dimensions): layout for layout in (COCO17, NTU25, KINECT20, PENN13)}
_SPLIT_NAME = re.compile(r"(.*?)_?(train|val|test)(?:ing|id|idation)?_?(\d*)", re.IGNORECASE)  # xsub_train, test1, val
_SHAPE_CHECK_CLIP_COUNT = 200
_SHAPE_CHECK_MIN_SCORE = 0.3
_FRAME_MARGIN = 1.05  # pose models put some joints just outside the frame
_MIN_OUTSIDE_FRACTION = 0.02


@dataclass(frozen=True)
class AnnotationFile:
    annotations: list[Annotation]
    clip_lists: dict[str, list[str]]  # by the file's split names
    layout: Layout | None


def load_annotations(path: Path) -> AnnotationFile:
    """Return the validated content of the pickle at `path`, which may contain only built-in data types and arrays."""
    content = load_pickle(path, _FORMAT_NAME)
    content = {"annotations": content} if isinstance(content, list) else content
    if not isinstance(content, dict) or not isinstance(entries := content.get("annotations"), list | tuple):
        raise AeroactError(f"{path}: not {_FORMAT_NAME} (it has no list `annotations`)")
    labels = content.get("labels")
    if labels is not None and not isinstance(labels, dict) and not _is_sequence(labels):
        raise AeroactError(f"{path}: `labels` is not a list of class names")
    class_names = labels if isinstance(labels, dict) else dict(enumerate(() if labels is None else labels))
    annotations = [Annotation.from_entry(entry, number, class_names, path) for number, entry in enumerate(entries, 1)]
    layout = validate_data(Layout, content["layout"], f"{path}: `layout`") if "layout" in content else None
    return AnnotationFile(annotations, _parse_clip_lists(content.get("split"), path), layout)


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the clips in the pickle at `path` that belong to its split `params.split`, or all if it has no splits."""
    content = load_annotations(path)
    splits = _match_splits(content, _select_protocol(content.clip_lists, params, path), path)
    annotations = [x for x in content.annotations if x.name in splits or not splits]
    for name, count in Counter(annotation.name for annotation in annotations).items():
        if count > 1:
            raise AeroactError(f"{path}: {count} annotations have the `frame_dir` '{name}'; give each a unique name")
    if annotations:
        _resolve_layout(annotations, content.layout, path)
    for shape in _find_swapped_shapes(annotations):
        message = "%s: `img_shape` %s is swapped; reading it as (width, height), the only order that fits the keypoints"
        logger.warning(message, path, shape)
    if params.frame_rate and all(annotation.fps for annotation in annotations):
        logger.warning("params.yaml: dataset.frame_rate has no effect on %s, whose clips have their own `fps`", path)
    spans = [Span(x.name, x.label, subject=x.subject, split=splits.get(x.name)) for x in annotations]
    return Dataset([Clip(span.clip, str(path)) for span in spans], spans)


def read_skeletons(clips: list[Clip], frame_rate: float) -> Skeletons:
    """Return the skeletons of `clips`, which are in one pickle. `frame_rate` applies to entries without `fps`."""
    path = Path(clips[0].path)
    content = load_annotations(path)
    annotations_by_name = {annotation.name: annotation for annotation in content.annotations}
    annotations = [annotations_by_name[clip.name] for clip in clips]
    layout, swapped_shapes = _resolve_layout(annotations, content.layout, path), _find_swapped_shapes(annotations)
    clip_info = {x.name: _create_clip_info(x, frame_rate, x.image_shape in swapped_shapes) for x in annotations}
    return Skeletons(layout, (_create_tracks(x, layout, frame_rate) for x in annotations), clip_info)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _parse_clip_lists(value: Any, path: Path) -> dict[str, list[str]]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise AeroactError(f"{path}: `split` is not a dictionary of lists of clip names")
    clip_lists = {}
    for name, clips in value.items():
        try:
            clip_lists[str(name)] = list(
                map(parse_name, clips if _is_sequence(clips) or type(clips) is set else [None])
            )
        except ValueError:
            raise AeroactError(f"{path}: the split '{name}' is not a list of clip names") from None
    return clip_lists


def _select_protocol(clip_lists: dict[str, list[str]], params: DatasetParams, path: Path) -> dict[str, str]:
    """Return the split of each of the `clip_lists` that `params.split` selects, by list name, with `test` last."""
    protocols: dict[str, dict[str, str]] = defaultdict(dict)
    unknown_names = []
    for name in clip_lists:
        if match := _SPLIT_NAME.fullmatch(name):
            protocols[match[1] + match[3] or "official"][match[2].lower()] = name
        else:
            unknown_names.append(name)
    protocol = protocols[select_official_split(params, list(protocols) or ["official"])]
    if unknown_names and protocol.keys() <= {"train"}:
        raise AeroactError(f"{path}: the name of the split '{unknown_names[0]}' does not end in train, val or test")
    # Without `test`, papers report results on `val`, so it must not be used for model selection.
    split_names = {"train": "train", "val": "validation" if "test" in protocol else "test", "test": "test"}
    return {protocol[suffix]: split for suffix, split in split_names.items() if suffix in protocol}


def _match_splits(content: AnnotationFile, protocol: dict[str, str], path: Path) -> dict[str, str]:
    """Return the split of each clip of `content` that is in a list of `protocol`, by the name of its annotation."""
    names = {x.filename: x.name for x in content.annotations} | {x.name: x.name for x in content.annotations}
    listed_names = {names.get(clip) for clips in content.clip_lists.values() for clip in clips}
    unlisted_names = {_normalise_clip_name(x.name): x.name for x in content.annotations if x.name not in listed_names}
    splits: dict[str, str] = {}
    for list_name, split in protocol.items():
        clips = content.clip_lists[list_name]
        # Published files list some clips without an annotation, and a user's subset of one lists many.
        if unmatched := [clip for clip in clips if clip not in names]:
            count = (
                "no clip"
                if len(unmatched) == len(clips)
                else f"{len(clips) - len(unmatched)} of its {len(clips)} clips"
            )
            summary = f"{path}: the split '{list_name}' matches {count}"
            for clip in unmatched:
                if name := unlisted_names.get(_normalise_clip_name(clip)):
                    raise AeroactError(f"{summary}: it lists '{clip}', but the `frame_dir` is '{name}'")
            summary += f": no annotation has the `frame_dir` '{unmatched[0]}'"
            if len(unmatched) == len(clips) or (unlisted_names and 2 * len(unmatched) > len(clips)):
                raise AeroactError(summary)
            logger.warning("%s", summary)
        matched = dict.fromkeys((names[clip] for clip in clips if clip in names), split)
        if shared := matched.keys() & splits.keys():
            message = "%s: %d clips of '%s', such as %s, are also in another split; they are used only for %s"
            logger.warning(message, path, len(shared), list_name, min(shared), split)
        splits |= matched
    if splits and (skipped := [x.name for x in content.annotations if x.name not in splits]):
        message = "%s: skipped %d clips that are in none of %s, such as %s"
        logger.warning(message, path, len(skipped), ", ".join(protocol), skipped[0])
    return splits


def _normalise_clip_name(name: str) -> str:
    """Return `name` without its directory, file suffix, case and surrounding whitespace."""
    return re.sub(r"^.*[/\\]|\.[a-z]\w{1,3}$", "", name.strip().casefold())


def _resolve_layout(annotations: list[Annotation], layout: Layout | None, path: Path) -> Layout:
    """Return `layout`, or else that of the first of `annotations`, after checking that all of them have its shape."""
    shape = annotations[0].keypoints.shape[2:]
    if not (layout := layout or _LAYOUTS.get(shape)):
        cause = f"no layout has {shape[0]} joints in {shape[1]}-D; use the format `store`"
        raise AeroactError(f"{path}: {annotations[0].name}: `keypoint`: {cause}")
    for annotation in annotations:
        if (shape := annotation.keypoints.shape)[2:] != (len(layout.joints), layout.dimensions):
            expected = f"{len(layout.joints)} joints in {layout.dimensions}-D"
            raise AeroactError(f"{path}: {annotation.name}: `keypoint` has shape {shape}; expected {expected}")
    return layout


def _find_swapped_shapes(annotations: list[Annotation]) -> list[tuple[int, int]]:
    """Return the image shapes of `annotations` that contain their keypoints only when read as (width, height)."""
    annotations_by_shape = defaultdict(list)
    for annotation in annotations:
        if annotation.image_shape and annotation.keypoints.shape[3] == 2:
            annotations_by_shape[annotation.image_shape].append(annotation)
    swapped_shapes = []
    for shape, group in annotations_by_shape.items():
        counts = np.zeros(3)
        for x in group[:: math.ceil(len(group) / _SHAPE_CHECK_CLIP_COUNT)]:
            points = x.keypoints.reshape(-1, 2) if x.scores is None else x.keypoints[x.scores > _SHAPE_CHECK_MIN_SCORE]
            sizes = _FRAME_MARGIN * np.array([shape[::-1], shape])
            counts += len(points), *((points > size).any(-1).sum() for size in sizes)
        total, outside_count, outside_count_if_swapped = counts
        if outside_count > _MIN_OUTSIDE_FRACTION * total + 10 * outside_count_if_swapped:
            swapped_shapes.append(shape)
    return swapped_shapes


def _create_clip_info(annotation: Annotation, frame_rate: float, is_swapped: bool) -> ClipInfo:
    height, width = (annotation.image_shape or (None, None))[:: -1 if is_swapped else 1]
    frame_count = annotation.keypoints.shape[1]
    duration = max(frame_count - 1, 0) / (annotation.fps or frame_rate)
    return ClipInfo(width=width, height=height, frames=frame_count, seconds=duration)


def _create_tracks(annotation: Annotation, layout: Layout, frame_rate: float) -> Tracks:
    keypoints = mask_zero_keypoints(annotation.keypoints.astype(np.float32))
    times = np.arange(keypoints.shape[1]) / (annotation.fps or frame_rate)
    scores = [None] * len(keypoints) if annotation.scores is None else annotation.scores
    tracks = (Tracks.from_keypoints(times, x, scores[index], index + 1) for index, x in enumerate(keypoints))
    return concatenate_tracks(tracks, layout)
