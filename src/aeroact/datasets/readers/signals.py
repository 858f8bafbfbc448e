"""The format `signals`. A clip's name is its seed, so its labels and skeletons can be generated in different stages.

A clip's path is the source of its body's motion: the signal book, or the motion capture library. With a library, all
clips are also degraded. Without one, a seed must keep generating the same clips in every release.
"""

from pathlib import Path
from random import Random

import numpy as np

from aeroact.datasets.dataset import Dataset, Skeletons, select_official_split
from aeroact.datasets.manifest import Clip, Span
from aeroact.datasets.readers.water_signals import create_water_clips, synthesise_water_clips
from aeroact.datasets.signals.book import BOOK_SUFFIXES, SignalBook, read_book
from aeroact.datasets.synthesis.mocap_index import read_index
from aeroact.datasets.synthesis.segments import MotionSegment, iter_labelled_intervals, sample_segments, vary_segments
from aeroact.errors import AeroactError
from aeroact.params import NO_ACTION, DatasetParams
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Tracks

_EXCERPT_TAG = "-motion"  # in the name of a clip that is motion capture alone
_EXCERPTS_PER_CLIP = 3
_REAL_BODY_PROBABILITY = 0.5


def _get_segments(book: SignalBook, clip_name: str, is_degraded: bool) -> list[MotionSegment]:
    segments = sample_segments(book, int(clip_name.rpartition("-")[2]), rng := Random(clip_name))
    return vary_segments(segments, book, rng) if is_degraded else segments


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the clips and spans generated from the signal book at `path`, with the counts and seed in `params`."""
    if path.suffix.lower() not in BOOK_SUFFIXES:
        raise AeroactError(f"{path}: not a signal book (.yaml); for labelled videos, set dataset.format to videos")
    if params.motion_capture:
        read_index(Path(params.motion_capture))  # an invalid library is rejected before any stage runs
    select_official_split(params, ["generated"])
    book, rng, is_degraded = read_book(path), Random(params.seed), bool(params.motion_capture)
    descriptions = book.build_descriptions()
    training_count = params.clips_per_signal * (len(descriptions) - 1)
    clips, spans = [], []
    for split, fraction in {"train": 1, "validation": params.validation_share, "test": params.test_share}.items():
        clip_count, library = round(fraction * training_count), None if split == "test" else params.motion_capture
        names = [f"{split}-{params.seed}-{index}" for index in range(clip_count)]
        if book.scene == "water":  # the few takes of swimming are all needed for training
            for clip, span in create_water_clips(book, path, names, split, library if split == "train" else None):
                clips.append(clip)
                spans.append(span)
            continue
        for name in names:
            clips.append(Clip(name, library if library and rng.random() < _REAL_BODY_PROBABILITY else str(path)))
            intervals = iter_labelled_intervals(_get_segments(book, name, is_degraded), label_transitions=is_degraded)
            spans += [Span(name, *interval, split=split) for interval in intervals]
        for index in range(_EXCERPTS_PER_CLIP * clip_count if library else 0):
            clips.append(Clip(name := f"{split}{_EXCERPT_TAG}-{params.seed}-{index}", str(library)))
            spans.append(Span(name, NO_ACTION, split=split))
    return Dataset(clips, spans, descriptions)


def read_skeletons(clips: list[Clip], frame_rate: float) -> Skeletons:
    """Return the generated skeletons of `clips`. They have their own timestamps, so `frame_rate` is unused."""
    # SciPy imports slowly, and `ingest` always runs.
    from aeroact.datasets.synthesis.real_motion import create_samplers
    from aeroact.datasets.synthesis.track import synthesise_motion_track, synthesise_track

    paths = {Path(path) for path in {clip.path for clip in clips}}
    book = read_book(next(path for path in paths if not path.is_dir()))
    if book.scene == "water":
        return Skeletons(COCO17, synthesise_water_clips(book, clips, sorted(filter(Path.is_dir, paths))))
    samplers = {str(path): create_samplers(path) for path in paths if path.is_dir()}
    is_degraded = bool(samplers)

    def synthesise_clip(clip: Clip) -> Tracks:
        rng = np.random.default_rng(list(clip.name.encode()))
        sampler = samplers.get(clip.path, {}).get(clip.name.partition("-")[0])
        if sampler and _EXCERPT_TAG in clip.name:
            return synthesise_motion_track(sampler.sample_excerpt(rng), rng)
        return synthesise_track(_get_segments(book, clip.name, is_degraded), rng, is_degraded, sampler)

    return Skeletons(COCO17, map(synthesise_clip, clips))
