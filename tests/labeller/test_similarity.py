"""Proposals from a few labelled spans, with the shipped backbone."""

from dataclasses import replace

import pytest

from aeroact.datasets.manifest import Span
from aeroact.engines.engine import Engine
from aeroact.labeller.similarity import SimilarityModel, embed_video
from aeroact.recognition.backbone import BACKBONE_WINDOW, EMBEDDING_PATH
from aeroact.skeleton.store import ClipInfo
from tests.support.synthetic_skeletons import synthesise_gestures

SEGMENTS = {
    "a": [("rest", 3), ("flap", 3), ("rest", 2)],
    "b": [("flap", 3), ("rest", 3)],
    "c": [("rest", 2), ("flap", 3), ("rest", 3), ("flap", 2)],
    "d": [("rest", 2), ("hug", 3)],
}
SPANS = [Span("a", "flap", 3, 6), Span("b", "flap", 0, 3)]


def embed_gestures(segments):
    engine = Engine(EMBEDDING_PATH)
    tracks = {name: synthesise_gestures(*segments[name], seed=seed) for seed, name in enumerate(segments)}
    return {name: embed_video(ClipInfo.from_tracks(rows), rows, engine) for name, rows in tracks.items()}


@pytest.fixture(scope="module")
def videos():
    return embed_gestures(SEGMENTS)


def test_model_proposes_only_unreviewed_spans_like_labelled_ones(videos):
    model = SimilarityModel(["flap"], {name: videos[name] for name in "ab"}, SPANS, [])
    times = [time for x in model.propose_spans(videos["c"], []) for time in (x.start, x.end)]
    assert times == pytest.approx([2, 5, 8, 10], abs=BACKBONE_WINDOW.seconds / 2)
    assert len(model.propose_spans(videos["c"], [Span("c", "flap", 2, 5)])) == 1
    assert model.propose_spans(videos["d"], []) == model.propose_spans(videos["a"], SPANS[:1]) == []


@pytest.mark.parametrize(("action", "opposite"), [("wave_left", "wave_right"), ("wave_right", "wave_left")])
def test_model_proposes_only_the_side_of_its_examples(action, opposite):
    videos = embed_gestures({"a": [(action, 3)], "b": [(action, 3)], "same": [(action, 3)], "other": [(opposite, 3)]})
    model = SimilarityModel([action], {x: videos[x] for x in "ab"}, [Span(x, action, 0, 3) for x in "ab"], [])
    assert [len(model.propose_spans(videos[name], [])) for name in ("same", "other")] == [1, 0]


def test_model_lowers_score_of_what_resembles_dismissed_proposal(videos):
    def compute_score(dismissed):
        model = SimilarityModel(["flap"], videos, SPANS, dismissed)
        return max((x.score for x in model.propose_spans(videos["c"], []) if x.start > 6), default=0)

    assert compute_score([Span("c", "flap", 2, 5)]) < compute_score([]) - 0.2


def test_model_proposes_nothing_if_spans_have_no_person(videos):
    spans = [replace(span, x=0, y=0) for span in SPANS]
    assert SimilarityModel(["flap"], videos, spans, []).propose_spans(videos["c"], []) == []
