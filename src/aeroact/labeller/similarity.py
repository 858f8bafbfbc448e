"""Proposals of spans that resemble the labelled ones: kernel ridge regression on the backbone's embeddings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from aeroact.datasets.manifest import Span
from aeroact.recognition.backbone import BACKBONE_WINDOW
from aeroact.samples.actors import find_actors, link_tracks
from aeroact.skeleton import windows
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array, Tracks
from aeroact.skeleton.store import ClipInfo

_BATCH_SIZE = 512  # windows
_MAX_EXAMPLE_WINDOWS, _MAX_WINDOWS_PER_SPAN, _MAX_GAP_WINDOWS_PER_SPAN = 1000, 40, 120
_GAP_MARGIN_SECONDS = 0.4  # next to a span, a window shows too much of it to be a counterexample
_REVIEWED_SECONDS = 5.0  # after a video's last span; later time may not have been watched yet
_MAX_REVIEWED_FRACTION = 0.25  # of a proposal, which is in spans or has been dismissed
_MIN_WINDOW_COUNT, _MAX_PAUSE_SECONDS = 2, 1.1  # of a proposal
# These gave the best F1 on UTKinect and UAV-Gesture, and depend on the backbone's weights.
_KERNEL_WIDTH = 0.3  # a squared distance between unit vectors
_RIDGE = 1.0
_PEAK_SCORE, _EDGE_SCORE = 0.5, 0.35  # a proposal reaches the first, and extends while it is above the second

type Embedder = Callable[[Array], tuple[Array, ...]]


@dataclass(frozen=True)
class Proposal:
    """A possible span of the class `label`. `score` is its highest similarity, from 0 to 1."""

    label: str
    track: int
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class EmbeddedVideo:
    """A video's `tracks`, and one row per readable window of each, in order of track and time."""

    clip: ClipInfo
    tracks: list[Tracks]
    track: Array  # [N]
    time: Array  # [N] seconds, of the window's centre
    embedding: Array  # [N, channels] unit vectors

    def select_windows(self, span: Span, margin: float = 0) -> Array:
        """Return the mask of the windows of the person in `span` that are centred in it, or within `margin` seconds."""
        actors = find_actors(self.tracks, span, self.clip)
        track_ids = link_tracks(self.tracks, int(actors[0].track[0]) if actors else None)
        start, end = span.start or 0, span.end or np.inf
        margin = max(margin, (BACKBONE_WINDOW.stride - (end - start)) / 2)  # a very short span also gets a window
        return (self.time >= start - margin) & (self.time <= end + margin) & np.isin(self.track, track_ids)


def embed_video(clip: ClipInfo, rows: Tracks, embed_windows: Embedder) -> EmbeddedVideo | None:
    """Return the windows of the COCO-17 `rows` of `clip`, embedded by `embed_windows`, or None if none is readable."""
    tracks, columns, config = rows.split_by_track(), [], BACKBONE_WINDOW
    for track in tracks:
        keypoints = windows.compute_input_keypoints(track, config.min_confidence, config.travel)
        for times in _split_batches(np.arange(track.time[0], track.time[-1], config.stride)):
            timestamps = config.compute_timestamps(times - config.seconds / 2)
            points = windows.resample_keypoints(track.time, keypoints, timestamps)
            batch = windows.normalise_windows(points, COCO17, config.travel)
            for index in np.flatnonzero(windows.is_readable(batch)):  # an engine compiles each batch size
                [[embedding]] = embed_windows(batch[index, None])
                columns.append((track.track[0], times[index], embedding / np.linalg.norm(embedding).clip(1e-9)))
    return EmbeddedVideo(clip, tracks, *map(np.array, zip(*columns, strict=True))) if columns else None


class SimilarityModel:
    """Scores for `labels`, fitted to the `spans` and `dismissed` proposals in `videos`.

    The reviewed time between spans is a counterexample. Far from all examples, every score is 0.
    """

    def __init__(
        self, labels: list[str], videos: dict[str, EmbeddedVideo], spans: list[Span], dismissed: list[Span]
    ) -> None:
        self.labels = labels
        groups = [group for name, video in videos.items() for group in _list_examples(name, video, spans, dismissed)]
        targets = np.repeat([[x == label for x in labels] for _, label in groups], [len(x) for x, _ in groups], axis=0)
        self._examples = _subsample_rows(np.concatenate([rows for rows, _ in groups]), _MAX_EXAMPLE_WINDOWS)
        kernel = self._compute_kernel(self._examples) + _RIDGE * np.eye(len(self._examples))
        self._weights = np.linalg.solve(kernel, _subsample_rows(targets, _MAX_EXAMPLE_WINDOWS).astype(float))

    def _compute_kernel(self, embeddings: Array) -> Array:
        return np.exp((2 * embeddings @ self._examples.T - 2) / _KERNEL_WIDTH)

    def propose_spans(self, video: EmbeddedVideo, reviewed_spans: list[Span]) -> list[Proposal]:
        """Return the proposals in `video`, except those in its `reviewed_spans`, which are labelled or dismissed."""
        scores = np.concatenate([self._compute_kernel(x) @ self._weights for x in _split_batches(video.embedding)])
        is_reviewed = np.any([np.zeros(len(scores), bool), *map(video.select_windows, reviewed_spans)], axis=0)
        proposals, margin = [], BACKBONE_WINDOW.stride / 2
        for rows, index in _find_runs(video, scores):
            score = scores[rows, index].max()
            if score >= _PEAK_SCORE and is_reviewed[rows].mean() <= _MAX_REVIEWED_FRACTION:
                start, end = max(0, video.time[rows[0]] - margin), video.time[rows[-1]] + margin
                values = (round(float(value), 3) for value in (start, end, min(score, 1)))
                proposals.append(Proposal(self.labels[index], int(video.track[rows[0]]), *values))
        return proposals


def _split_batches(rows: Array) -> list[Array]:
    return [rows[start : start + _BATCH_SIZE] for start in range(0, len(rows), _BATCH_SIZE)]


def _subsample_rows(rows: Array, max_count: int) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), max_count)).round().astype(int)]


def _list_examples(
    name: str, video: EmbeddedVideo, all_spans: list[Span], dismissed: list[Span]
) -> Iterator[tuple[Array, str | None]]:
    """Yield embeddings from the `video` called `name` with their label, which is None for counterexamples."""
    spans = [span for span in all_spans if span.clip == name]
    is_gap = video.time < max((span.end or np.inf for span in spans), default=-np.inf) + _REVIEWED_SECONDS
    for span in spans:
        is_gap &= ~video.select_windows(span, _GAP_MARGIN_SECONDS)
        yield _subsample_rows(video.embedding[video.select_windows(span)], _MAX_WINDOWS_PER_SPAN), span.label
    for span in (span for span in dismissed if span.clip == name):
        yield _subsample_rows(video.embedding[video.select_windows(span)], _MAX_WINDOWS_PER_SPAN), None
    yield _subsample_rows(video.embedding[is_gap], _MAX_GAP_WINDOWS_PER_SPAN * len(spans)), None


def _find_runs(video: EmbeddedVideo, scores: Array) -> Iterator[tuple[Array, int]]:
    """Yield the rows and the class index of each run of a track's windows in which one of `scores` leads."""
    classes = np.where(scores.max(-1) >= _EDGE_SCORE, scores.argmax(-1), -1)
    rows = np.flatnonzero(classes >= 0)
    is_break = np.diff(video.time[rows]) > _MAX_PAUSE_SECONDS
    is_break |= (np.diff(classes[rows]) != 0) | (np.diff(video.track[rows]) != 0)
    for run in np.split(rows, np.flatnonzero(is_break) + 1):
        if len(run) >= _MIN_WINDOW_COUNT:
            yield run, classes[run[0]]
