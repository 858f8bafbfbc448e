from dataclasses import replace

import numpy as np
import pytest

from aeroact.datasets.manifest import Span
from aeroact.samples.actors import find_actors
from aeroact.skeleton.store import ClipInfo
from tests.support.synthetic_skeletons import synthesise_gestures


def create_track(track_id, box, seconds=6):
    rows = synthesise_gestures(("rest", seconds))
    return replace(rows, track=np.full(len(rows), track_id), box=np.tile(np.float32(box), (len(rows), 1)))


@pytest.mark.parametrize(
    ("span", "expected_id", "reason"),
    [
        (Span("", ""), 2, "large, and present throughout"),
        (Span("", "", 0, 0.9), 3, "the largest during the span"),
        (Span("", "", x=70, y=120, at=0.5), 1, "the point is in two boxes, and nearer to this centre"),
        (Span("", "", x=950, y=950), None, "the point is in no box"),
        (Span("", "", 7, 8), None, "no track overlaps the span"),
    ],
)
def test_find_actors_ranks_labelled_track_first(span, expected_id, reason):
    small, large = create_track(1, (50, 50, 100, 200)), create_track(2, (400, 300, 600, 800))
    brief = create_track(3, (0, 0, 900, 900), seconds=1)
    actors = find_actors([small, large, brief], span, ClipInfo(width=1000, height=1000, frames=90, seconds=6))
    assert (actors[0].track[0] if actors else None) == expected_id, reason
