"""Which regions of a frame to search for new people. The schedule follows video time, so it is deterministic."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from aeroact.params import PerceptionParams
from aeroact.perception.change_map import FULL_FRAME_LAYER, ChangeMap
from aeroact.perception.regions import (
    InferenceRegion,
    create_change_region,
    create_detector_regions,
    create_frame_part_region,
    create_full_frame_region,
    create_tile_regions,
)
from aeroact.perception.track_state import TrackState
from aeroact.skeleton.poses import Array, Poses
from aeroact.skeleton.windows import TIME_TOLERANCE
from aeroact.video.frame_buffer import FrameBuffer, Size

_COARSE_FRAME_PIXELS = 448 * 252
_URGENT_SPEEDUP, _UPRIGHT_SLOWDOWN = 3, 8
_FULL_SCAN_INTERVAL = 3  # sweeps or full-frame searches; the others cover only what has changed
_TILE_VISITS_PER_SWEEP = 2
_MAX_EXTRA_COST = 0.3  # of a tile's cost, for a scan between two sweeps
_MAX_PART_COUNT = 3


class _Sweep:
    """Visits `tiles` in rotation, `visit_count` times per `period` seconds. A `period` of None disables it."""

    def __init__(self, tiles: list[InferenceRegion], period: float | None, visit_count: int = 1) -> None:
        self.tiles, self._visit_count = tiles if period else [], visit_count
        self._visits_per_second = len(self.tiles) * visit_count / (period or math.inf)
        self._elapsed, self._next_index = 0.0, 0
        self._partial_counts = Counter[InferenceRegion]()  # sweeps since each tile's last complete scan

    def advance(self, elapsed: float) -> list[tuple[InferenceRegion, bool]]:
        """Advance by `elapsed` seconds. Return each tile to visit, and whether the visit is its one of the period."""
        self._elapsed += elapsed
        stop = math.floor(self._elapsed * self._visits_per_second + TIME_TOLERANCE)
        start, self._next_index = max(self._next_index, stop - len(self.tiles) * self._visit_count), stop
        visits: dict[InferenceRegion, bool] = {}
        for index in range(start, stop):
            lap, tile_index = divmod(index, len(self.tiles))
            tile = self.tiles[tile_index]
            # Neighbouring tiles alternate, which spreads the expensive visits evenly over the period.
            visits[tile] = visits.get(tile, False) or (lap + tile_index) % self._visit_count == self._visit_count - 1
        return list(visits.items())

    def select_regions(self, tile: InferenceRegion, is_regular: bool, changes: ChangeMap) -> list[InferenceRegion]:
        """Return the parts of `tile` to scan, given its `changes`. Unless `is_regular`, only small parts qualify."""
        self._partial_counts[tile] += is_regular
        changed_boxes = changes.find_changed_boxes(tile.box, tile.quarter_turns)
        parts = [(create_change_region(box, tile), box) for box in changed_boxes[: _MAX_PART_COUNT + 1]]
        is_fragmented, is_overdue = len(parts) > _MAX_PART_COUNT, self._partial_counts[tile] >= _FULL_SCAN_INTERVAL
        if not is_regular:
            parts = [(x, box) for x, box in parts if x.cost <= _MAX_EXTRA_COST * tile.cost and not is_fragmented]
        elif is_fragmented or is_overdue or sum(region.cost for region, _ in parts) >= tile.cost:
            parts, self._partial_counts[tile] = [(tile, tile.box)], 0
        if tile.border:  # the full frame is too coarse to rule out a small person
            for _, box in parts:
                changes.mark_searched(box, tile.quarter_turns)
        return [region for region, _ in parts]


class SearchScheduler:
    """Schedules searches: the full frame for large people, tiles for small ones, and both rotated for lying ones.

    With `has_compact_detector`, the tiles are that detector's. Water changes everywhere, so each visit is complete.
    """

    def __init__(self, frame_size: Size, params: PerceptionParams, has_compact_detector: bool = False) -> None:
        tiles = [] if has_compact_detector else create_tile_regions(frame_size)
        self._upright_sweep = _Sweep(tiles, params.sweep_seconds, _TILE_VISITS_PER_SWEEP)
        self.coarse_frame_region = create_full_frame_region(frame_size)
        if self._upright_sweep.tiles:  # tiles detect the small people, so a lower resolution suffices
            self.coarse_frame_region = create_full_frame_region(frame_size, _COARSE_FRAME_PIXELS)
        self.upright_regions = [self.coarse_frame_region, *self._upright_sweep.tiles]
        rotated = [region.rotate(quarter_turns) for quarter_turns in (1, 3, 2) for region in self.upright_regions]
        self._rotated_sweep = _Sweep(rotated, params.turned_sweep_seconds)
        tiles = create_detector_regions(frame_size) if has_compact_detector else []
        tiles = [tile for tile in tiles if params.sweep_seconds or tile.scale < 1]
        self._detector_sweep = _Sweep(tiles, params.sweep_seconds or params.search_seconds, _TILE_VISITS_PER_SWEEP)
        self.upright_regions += tiles
        self._changes, self._search_interval = ChangeMap(frame_size), params.search_seconds
        self._time = self._last_search_time = -math.inf
        self._searched_lost_tracks: set[TrackState] = set()
        self._partial_count = 0  # full-frame searches since the last complete one

    def get_due_regions(
        self,
        frame: FrameBuffer,
        time: float,
        motion: Array,
        tracks: list[TrackState],
        predict_poses: Callable[[], Poses],
    ) -> list[InferenceRegion]:
        """Return the search regions of `frame` at `time`, after the camera `motion`. `predict_poses` locates `tracks`.

        The first frame is searched completely. The full frame is searched more often if none of `tracks` is visible
        or one was just lost. Rotated regions are searched less often if all are upright: they then rarely detect.
        """
        elapsed, self._time = time - self._time, time
        if elapsed == math.inf:
            self._last_search_time = time
            self._changes.update(frame, predict_poses().box)
            for layer in 0, FULL_FRAME_LAYER:
                self._changes.mark_searched(self.coarse_frame_region.box, layer)
            return self.upright_regions
        self._changes.add_motion(motion)
        is_upright = bool(tracks) and all(track.has_keypoints and not track.quarter_turns for track in tracks)
        sweeps = {self._upright_sweep: elapsed, self._rotated_sweep: elapsed / (_UPRIGHT_SLOWDOWN if is_upright else 1)}
        visits = [(sweep, *visit) for sweep, seconds in sweeps.items() for visit in sweep.advance(seconds)]
        lost_tracks = {track for track in tracks if track.is_lost}
        is_urgent = len(lost_tracks) == len(tracks) or not lost_tracks <= self._searched_lost_tracks
        is_due = time - self._last_search_time >= self._search_interval / (_URGENT_SPEEDUP if is_urgent else 1)
        if visits or is_due:
            self._changes.update(frame, predict_poses().box)
        regions = [
            x for sweep, tile, is_regular in visits for x in sweep.select_regions(tile, is_regular, self._changes)
        ]
        if is_due:
            self._last_search_time, self._searched_lost_tracks = time, lost_tracks
            # The full frame is first, so that tiles do not detect a large person in parts.
            regions = self._select_frame_regions(is_complete=bool(lost_tracks) or not tracks) + regions
        return regions + [tile for tile, _ in self._detector_sweep.advance(elapsed)]

    def _select_frame_regions(self, is_complete: bool) -> list[InferenceRegion]:
        """Return the full frame if the search `is_complete` or overdue, and otherwise its changed part, if any."""
        region, self._partial_count = self.coarse_frame_region, self._partial_count + 1
        changed_boxes = np.array(self._changes.find_changed_boxes(region.box, FULL_FRAME_LAYER))
        self._changes.mark_searched(region.box, FULL_FRAME_LAYER)
        if is_complete or self._partial_count >= _FULL_SCAN_INTERVAL:
            self._partial_count = 0
            return [region]
        if not len(changed_boxes):
            return []
        return [create_frame_part_region(np.hstack([changed_boxes[:, :2].min(0), changed_boxes[:, 2:].max(0)]), region)]
