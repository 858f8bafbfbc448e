"""Training patches: augmented views of people, other objects, background and earlier false positives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aeroact.detectors.annotations import AnnotatedImage, Category, Scene, compute_flight_weights
from aeroact.detectors.compositing import LENGTH_RANGES, MAX_SCALE, SeaCompositor, create_ellipse_boxes
from aeroact.detectors.randomness import sample_colour_matrix, sample_item, sample_log_uniform, sample_rotation
from aeroact.detectors.sprites import Sprite, extract_sprite
from aeroact.perception.regions import PADDING_VALUE
from aeroact.skeleton import boxes
from aeroact.skeleton.poses import Array
from aeroact.video.frame_buffer import FrameBuffer

PATCH_SIDE = 128
_MIN_SCALE = 0.1
# The fractions of patches around a person, another object and an earlier false positive. The rest is background.
_SOURCE_FRACTIONS = {"sea": (0.17, 0.15, 0.36), "thermal": (0.55, 0.1, 0.2), "land": (0.5, 0.1, 0.2)}
_MAX_SPRITE_COUNT = 500
_CLUTTER_BOX = np.array([-14, -14, 14, 14])  # around a false positive, in patch pixels
_TILE_SCALES = 0.25, 1, 1, 1, 1, 1, 2, 2


class Location(NamedTuple):
    """The point (`x`, `y`) of the image `image_index`, seen at `scale` patch pixels per image pixel."""

    image_index: int
    x: float
    y: float
    scale: float


class Patch(NamedTuple):
    """A uint8 RGB `image` with `boxes` of `categories`. `matrix` maps the image at `source` to it."""

    image: Array
    boxes: Array
    categories: Array
    source: Location
    matrix: Array

    def locate_point(self, point: Array) -> Location:
        """Return the location of `point`, which is in patch coordinates."""
        x, y = np.linalg.solve(self.matrix[:, :2], point - self.matrix[:, 2]).tolist()
        return self.source._replace(x=x, y=y)


class PatchSampler:
    """Samples patches of `scene` from the `images` whose indices are in `pixels`, with their frames and boxes.

    `has_scenery` is that of `SeaCompositor`.
    """

    def __init__(
        self,
        images: Sequence[AnnotatedImage],
        pixels: dict[int, tuple[FrameBuffer, Array]],
        scene: Scene,
        rng: np.random.Generator,
        has_scenery: bool = False,
    ) -> None:
        self._images, self._pixels, self._scene, self._rng = images, pixels, scene, rng
        objects = [(index, row, x) for index in pixels for row, x in enumerate(images[index].categories.tolist())]
        self._people = self._create_pool([x for x in objects if x[2] == Category.PERSON])
        self._objects = self._create_pool([x for x in objects if x[2] in (Category.BOAT, Category.OTHER)])
        self._backgrounds = self._create_pool([(index, 0, Category.IGNORED) for index in pixels])
        self._false_positives: list[Location] = []
        self._compositor = None
        if scene == "sea":
            person_sprites, object_sprites = map(self._extract_sprites, (self._people, self._objects))
            self._compositor = SeaCompositor(person_sprites, object_sprites, has_scenery, rng)

    def set_false_positives(self, locations: list[Location]) -> None:
        """Show `locations` in later patches. At sea they also become sprites, so that compositing is no cue."""
        self._false_positives = locations
        if self._compositor:
            pairs = (
                (self._pixels[x.image_index][0], np.array([x.x, x.y] * 2) + _CLUTTER_BOX / x.scale) for x in locations
            )
            self._compositor.set_clutter([x for frame, box in pairs if (x := extract_sprite(frame, box, math.inf))])

    def sample_patch(self) -> Patch:
        """Return a random, augmented patch."""
        source, rotation = self._sample_location(), sample_rotation(self._rng, 0.5 if self._compositor else 0.85)
        patch = self._create_patch(source, rotation, self._rng.uniform(0.15, 0.85, 2), PATCH_SIDE)
        if self._compositor:
            patch = Patch(*self._compositor.add_content(*patch[:3]), *patch[3:])
        return patch._replace(image=self._degrade_image(patch.image))

    def sample_tile(self, side: int) -> Patch:
        """Return a random square of `side` pixels without augmentation, at a scale that a search uses."""
        index, scale = sample_item(self._rng, self._backgrounds)[0], sample_item(self._rng, _TILE_SCALES)
        size = np.array(self._pixels[index][0].size)
        margin = np.minimum(0.4 * side / scale, size / 2)
        x, y = self._rng.uniform(margin, size - margin).tolist()
        return self._create_patch(Location(index, x, y, scale), np.eye(2), np.full(2, 0.5), side)

    def _create_patch(self, source: Location, rotation: Array, position: Array, side: int) -> Patch:
        """Return a patch of `side` pixels with `source` at `position`, as fractions of `side`, after `rotation`."""
        linear = source.scale * rotation
        matrix = np.column_stack([linear, position * side - linear @ (source.x, source.y)])
        frame, image_boxes = self._pixels[source.image_index]
        image = frame.warp_region(matrix, (side, side), PADDING_VALUE)
        centres = boxes.compute_centres(image_boxes) @ linear.T + matrix[:, 2]
        patch_boxes = create_ellipse_boxes(centres, boxes.compute_sizes(image_boxes), linear)
        is_visible = (patch_boxes[:, 2:].min(-1) > 0) & (patch_boxes[:, :2].max(-1) < side)
        categories = self._images[source.image_index].categories[is_visible]
        return Patch(image, patch_boxes[is_visible], categories, source, matrix)

    def _create_pool(self, items: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
        """Return a resample of `items`, each an image index, a row and a category, that balances the flights."""
        if not items:
            return []
        weights = compute_flight_weights([self._images[index].flight for index, _, _ in items])
        return [items[row] for row in self._rng.choice(len(items), 10 * len(items), p=weights)]

    def _extract_sprites(self, pool: list[tuple[int, int, int]]) -> list[tuple[Sprite, int]]:
        items = pool[:_MAX_SPRITE_COUNT]
        sprites = {x: extract_sprite(self._pixels[x[0]][0], self._pixels[x[0]][1][x[1]]) for x in set(items)}
        return [(sprite, item[2]) for item in items if (sprite := sprites[item])]

    def _sample_location(self) -> Location:
        rng = self._rng
        kind = int(np.searchsorted(np.cumsum(_SOURCE_FRACTIONS[self._scene]), rng.random()))
        if kind == 2 and self._false_positives:
            location = sample_item(self._rng, self._false_positives)
            return location._replace(scale=min(location.scale * sample_log_uniform(rng, 0.8, 1.8), MAX_SCALE))
        scale = sample_log_uniform(rng, 0.7, 1.4) if rng.random() < 0.5 else 0  # half have about a tile's scale
        if kind < 2 and (pool := (self._people, self._objects)[kind]):
            index, row, category = sample_item(self._rng, pool)
            box = self._pixels[index][1][row]
            length = float(boxes.compute_lengths(box))
            scale = scale or sample_log_uniform(rng, *LENGTH_RANGES[Category(category)]) / length
            x, y = box[:2] + boxes.compute_sizes(box) * (rng.random(2) if kind else 0.5)
        else:
            index = sample_item(self._rng, self._backgrounds)[0]
            x, y = rng.uniform(0.05, 0.95, 2) * self._pixels[index][0].size
            scale = scale or sample_log_uniform(rng, 200 / min(self._pixels[index][0].size), MAX_SCALE)
        return Location(index, float(x), float(y), float(min(max(scale, _MIN_SCALE), MAX_SCALE)))

    def _degrade_image(self, image: Array) -> Array:
        """Return `image` as another camera and encoder would record it."""
        rng, is_thermal = self._rng, self._scene == "thermal"
        gain = sample_log_uniform(rng, 0.6, 1.5) * (-1 if is_thermal and rng.random() < 0.1 else 1)  # black is hot
        colours = np.eye(3) if is_thermal else sample_colour_matrix(rng, 0.2, 1.3)
        mean = cv2.mean(image)[1]
        offset = mean * (sample_log_uniform(rng, 0.7, 1.35) - gain)
        image = cv2.transform(image, np.column_stack([gain * colours, np.full(3, offset)]))
        if rng.random() < 0.4:  # a negative weight sharpens
            weight = rng.uniform(-1, 1)
            image = cv2.addWeighted(image, 1 - weight, cv2.GaussianBlur(image, (5, 5), 1.1), weight, 0)
        if rng.random() < 0.2:
            noise = rng.standard_normal(image.shape[:2], np.float32) * np.float32(rng.uniform(1, 6))
            image = cv2.add(image, cv2.merge([noise] * 3), dtype=cv2.CV_8U)
        if is_thermal and rng.random() < 0.08:  # a false-colour palette
            image = cv2.cvtColor(cv2.applyColorMap(image, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
        if rng.random() < 0.5:
            encoded = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
            image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
        return image
