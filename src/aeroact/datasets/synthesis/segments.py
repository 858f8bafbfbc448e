"""The timed motion segments of a generated clip: a few signals between non-signal movements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random

from aeroact.datasets.signals.book import SignalBook, SignalVariant, load_everyday_variants
from aeroact.params import NO_ACTION

_IDLE_CLIP_INTERVAL = 3
_SIGNALS_PER_CLIP = 3
_TRANSITION_SECONDS = (0.35, 0.95)
_IDLE_SECONDS = (1.5, 3)
_TEMPO_DEVIATION = 0.45  # of the base-2 logarithm of a clip's speed
_NOT_SIGNAL_PROBABILITY, _EXTRA_NOT_SIGNAL_PROBABILITY, _HIDDEN_ARM_PROBABILITY = 0.22, 0.15, 0.15
_MISPLACED_WRIST_PROBABILITY = 0.4  # of the hidden arms
_DWELL_PROBABILITY, _DWELL_RANGE = 0.5, (0.1, 0.8)
_REST_VARIANT_COUNT = 3  # the first entries of everyday.yaml
_LABEL_MARGIN_SECONDS = 0.55  # of the transitions before and after a segment, which get its label
_OVERLAP_SECONDS = 0.4  # of `no_action` with a neighbouring signal: too short to identify that signal


@dataclass(frozen=True)
class MotionSegment:
    """One signal or non-signal movement. The arms reach `variant.poses[pose_indices[n]]` at `times[n]`."""

    label: str
    variant: SignalVariant | None  # None for random arm motion
    times: list[float]
    pose_indices: list[int]
    hidden_arm: str | None = None  # `left` or `right`, if that arm is not visible
    misplaced_wrist: str | None = None  # `left` or `right`, if that wrist is estimated near its elbow


def sample_segments(book: SignalBook, clip_index: int, rng: Random) -> list[MotionSegment]:
    """Return the segments of clip `clip_index`, drawn from `rng`. First signals cycle through `book`, for balance."""
    if clip_index % _IDLE_CLIP_INTERVAL == _IDLE_CLIP_INTERVAL - 1:
        movements = [(NO_ACTION, _sample_idle_variant(book, rng, random_probability=0.45)) for _ in range(4)]
    else:
        names_by_label = {book.get_label(name): name for name in book.signals}
        labels = list(names_by_label)
        first_label = labels[(clip_index - clip_index // _IDLE_CLIP_INTERVAL) % len(labels)]
        movements = [(NO_ACTION, _sample_idle_variant(book, rng))]
        for label in [first_label, *rng.choices(labels, k=_SIGNALS_PER_CLIP - 1)]:
            movements.append((label, rng.choice(book.get_variants(names_by_label[label]))))
            if rng.random() < 0.5:  # otherwise the next signal follows directly
                movements.append((NO_ACTION, _sample_idle_variant(book, rng)))
    segments: list[MotionSegment] = []
    for label, variant in movements:
        segments.append(create_segment(label, variant, _sample_start_time(segments, 1, rng), rng))
    return segments


def vary_segments(segments: list[MotionSegment], book: SignalBook, rng: Random) -> list[MotionSegment]:
    """Return `segments` at a tempo from half to double drawn from `rng`, some with pauses between their moves.

    Some `no_action` segments become a signal of `book` with one arm hidden or one wrist misplaced, which could be any
    of several signals. Others become near misses, to offset the motion capture in that class.
    """
    tempo = 2 ** max(-1, min(rng.gauss(0, _TEMPO_DEVIATION), 1))
    varied: list[MotionSegment] = []
    for segment in segments:
        variant, side, is_idle = segment.variant, None, segment.label == NO_ACTION
        if is_idle and rng.random() < _HIDDEN_ARM_PROBABILITY:
            variant = rng.choice(book.get_variants(rng.choice(list(book.signals))))
            side = rng.choice(["left", "right"])
        elif is_idle and book.not_signals and rng.random() < _EXTRA_NOT_SIGNAL_PROBABILITY:
            variant = rng.choice(book.not_signals)
        start_time = _sample_start_time(varied, tempo, rng)
        seconds = rng.uniform(*_IDLE_SECONDS) if is_idle else None
        dwell = rng.uniform(*_DWELL_RANGE) if rng.random() < _DWELL_PROBABILITY else 0
        # A near miss is never slowed: a window with half of its cycle would be identical to a signal.
        timing = (max(tempo, 1), 0) if variant in book.not_signals else (tempo, dwell)
        retimed = create_segment(segment.label, variant, start_time, rng, seconds, *timing)
        is_misplaced = rng.random() < _MISPLACED_WRIST_PROBABILITY
        varied.append(replace(retimed, misplaced_wrist=side) if is_misplaced else replace(retimed, hidden_arm=side))
    return varied


def _sample_start_time(previous_segments: list[MotionSegment], tempo: float, rng: Random) -> float:
    return previous_segments[-1].times[-1] + rng.uniform(*_TRANSITION_SECONDS) / tempo if previous_segments else 0.0


def _sample_idle_variant(book: SignalBook, rng: Random, random_probability: float = 0.15) -> SignalVariant | None:
    if (draw := rng.random()) < random_probability:
        return None
    if book.not_signals and draw > 1 - _NOT_SIGNAL_PROBABILITY:
        return rng.choice(book.not_signals)
    return rng.choice(load_everyday_variants()[: _REST_VARIANT_COUNT if rng.random() < 0.35 else None])


def create_segment(
    label: str,
    variant: SignalVariant | None,
    start_time: float,
    rng: Random,
    seconds: float | None = None,
    tempo: float = 1,
    dwell: float = 0,
) -> MotionSegment:
    """Return a `label` segment that holds or repeats `variant` for `seconds` from `start_time`, timed by `rng`.

    The arms move at `tempo` times the speed that `variant` specifies. A movement back and forth pauses at each end,
    for `dwell` times the duration of a move.
    """
    seconds = seconds or rng.uniform(2, 4)
    pose_count = len(variant.poses) if variant else 0
    pose_indices, durations = [0], list[float]()  # each duration is the time from one pose to the next
    if variant is None:
        while sum(durations) < seconds:
            pose_indices.append(len(pose_indices))
            durations.append(rng.uniform(0.3, 1.3) / tempo)
    elif variant.repeat:
        period, weights = rng.uniform(*variant.repeat) / tempo, variant.timing or [1.0] * pose_count
        cycle = [*([1] if variant.timing else []), *range(1, pose_count), 0]
        if dwell and cycle == [1, 0]:
            cycle, weights = [1, 1, 0, 0], [1, dwell] * 2
        while sum(durations) < seconds:
            pose_indices += cycle
            durations += [period * weight / sum(weights) * rng.uniform(0.9, 1.1) for weight in weights]
    elif variant.once:
        move_durations = [rng.uniform(*variant.once) / tempo / (pose_count - 1)] * (pose_count - 1)
        pose_indices += [*range(pose_count), pose_count - 1]
        durations = [rng.uniform(*variant.pause), *move_durations, rng.uniform(*variant.hold)]
    else:
        pose_indices, durations = [0, 0], [seconds]
    return MotionSegment(label, variant, list(accumulate(durations, initial=start_time)), pose_indices)


def iter_labelled_intervals(
    segments: list[MotionSegment], label_transitions: bool
) -> Iterator[tuple[str, float, float]]:
    """Yield the label, start and end of each of `segments`, with a margin.

    With `label_transitions`, `no_action` extends into its neighbours, and also covers a change from signal to signal.
    """
    for previous, segment, following in zip([None, *segments], segments, [*segments[1:], None], strict=False):
        start, end = max(0.0, segment.times[0] - _LABEL_MARGIN_SECONDS), segment.times[-1] + _LABEL_MARGIN_SECONDS
        transition_start = max(0.0, previous.times[-1] - _OVERLAP_SECONDS) if previous else start
        if label_transitions and segment.label == NO_ACTION:
            start, end = transition_start, following.times[0] + _OVERLAP_SECONDS if following else end
        elif label_transitions and previous and previous.label not in (NO_ACTION, segment.label):
            yield NO_ACTION, transition_start, segment.times[0] + _OVERLAP_SECONDS
        yield segment.label, start, end
