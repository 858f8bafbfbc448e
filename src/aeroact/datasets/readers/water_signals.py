"""The format `signals` for a book with `scene: water`. A clip has one label, since a posture changes slowly."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np

from aeroact.datasets.manifest import Clip, Span
from aeroact.datasets.signals.book import SignalBook
from aeroact.datasets.synthesis.segments import create_segment
from aeroact.errors import AeroactError
from aeroact.params import NO_ACTION
from aeroact.skeleton.poses import Tracks

_TAKE_PROBABILITY = 0.6
_RANDOM_ARMS_PROBABILITY = 0.2


def _get_signal_name(book: SignalBook, clip_name: str) -> str | None:
    """Return the signal of `clip_name`, or None for `no_action`. The clips cycle through `book`, for balance."""
    names = [*book.signals, None, None]
    return names[int(clip_name.rpartition("-")[2]) % len(names)]


def create_water_clips(
    book: SignalBook, path: Path, names: list[str], split: str, library: str | None
) -> Iterator[tuple[Clip, Span]]:
    """Yield the clips `names` of the `book` at `path`, with their spans in `split`. Some come from `library`."""
    for name in names:
        signal = _get_signal_name(book, name)
        is_take = signal and book.signals[signal].takes and Random(name).random() < _TAKE_PROBABILITY
        clip = Clip(name, library if library and is_take else str(path))
        yield clip, Span(name, book.get_label(signal) if signal else NO_ACTION, split=split)


def synthesise_water_clips(book: SignalBook, clips: list[Clip], libraries: list[Path]) -> Iterator[Tracks]:
    """Yield the track of each of `clips`, from `book` or from the motion capture in `libraries`."""
    # SciPy imports slowly, and `ingest` always runs.
    from aeroact.datasets.synthesis import swimmer
    from aeroact.datasets.synthesis.mocap import read_takes

    takes = [take for library in libraries for take in read_takes(library)]
    strokes = {name: swimmer.find_strokes(takes, x.takes) for name, x in book.signals.items() if x.takes}
    for clip in clips:
        name = _get_signal_name(book, clip.name)
        rng, random = np.random.default_rng(list(clip.name.encode())), Random(clip.name)
        if name and Path(clip.path) in libraries:
            if not strokes[name]:
                raise AeroactError(f"{clip.path}: no take that {name}.takes matches shows a horizontal swimmer")
            yield swimmer.synthesise_stroke_track(random.choice(strokes[name]), rng)
            continue
        variants = book.get_variants(name) if name else [*book.not_signals, *(x.swap_arms() for x in book.not_signals)]
        is_random = not variants or (not name and rng.random() < _RANDOM_ARMS_PROBABILITY)
        variant = None if is_random else variants[rng.integers(len(variants))]
        segment = create_segment(clip.name, variant, -rng.random(), random, swimmer.CLIP_SECONDS + 1.2)
        yield swimmer.synthesise_swimmer_track(segment, book.signals[name].posture if name else "upright", rng)
