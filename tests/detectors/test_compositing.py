"""Rendered boats, and the categories of what is composited onto a patch of sea."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact.detectors import compositing
from aeroact.detectors.annotations import Category
from aeroact.detectors.scenery import create_boat, draw_scenery
from aeroact.detectors.sprites import Sprite
from aeroact.skeleton import boxes

SIDE = 128


@given(st.integers(0, 1000), st.floats(20, 100))
def test_box_of_boat_encloses_its_opaque_pixels(seed, length):
    rng = np.random.default_rng(seed)
    boat, image = create_boat(rng), np.zeros((SIDE, SIDE, 3), np.float32)
    scale = length / boxes.compute_lengths(boat.box)
    offset = SIDE / 2 - scale * boxes.compute_centres(boat.box)
    opacity = draw_scenery(image, boat, np.column_stack([scale * np.eye(2), offset]), rng)
    box = boxes.expand_boxes(scale * boat.box + np.tile(offset, 2), 0.1)
    is_inside = boxes.contains_point(box, np.argwhere(opacity > 0.9)[:, ::-1, None].swapaxes(1, 2) + 0.5)
    assert is_inside.size and is_inside.mean() > 0.8, "only a mast is outside"
    assert not image[opacity == 0].any()


@pytest.mark.parametrize(("opacity", "expected"), [(0, {Category.PERSON}), (0.6, set()), (1, {Category.OTHER})])
def test_person_is_background_on_deck_and_omitted_at_its_edge(monkeypatch, opacity, expected):
    for name in ("_SWIMMER_COUNT", "_SUNLIT_COUNT", "_SHORE_COUNT", "_SHORE_PROBABILITY", "_BOAT_COUNT"):
        monkeypatch.setattr(compositing, name, int(name == "_BOAT_COUNT"))
    monkeypatch.setattr(compositing, "_BOAT_PROBABILITY", 1)
    monkeypatch.setattr(compositing, "_BOAT_LENGTHS", (500, 600))
    monkeypatch.setattr(compositing, "draw_scenery", lambda *_: np.full((SIDE, SIDE), opacity))
    monkeypatch.setattr(compositing.water, "recolour_water", lambda image, _: image)
    monkeypatch.setattr(compositing.water, "add_waves", lambda *_: None)
    person = Sprite(np.full((40, 40, 4), (255, 255, 255, 1), np.float32), np.array([30.0, 30]))
    compositor = compositing.SeaCompositor([(person, Category.PERSON)], [], True, np.random.default_rng(0))
    categories = set()
    for _ in range(20):
        _, _, added = compositor.add_content(np.zeros((SIDE, SIDE, 3), np.uint8), np.zeros((0, 4)), np.zeros(0, int))
        assert added[0] == Category.BOAT
        categories |= set(added[1:2].tolist())
    assert categories == expected
