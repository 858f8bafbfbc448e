"""Drone images of the sea, with rendered swimmers and boats, and datasets of them."""

import json

import cv2
import numpy as np

from aeroact.detectors.randomness import sample_noise
from aeroact.detectors.sprites import composite_sprite
from aeroact.detectors.swimmers import render_swimmer


def render_water(width, height, seed=0):
    rng, side = np.random.default_rng(seed), max(width, height)
    waves = 5 * sample_noise(rng, side, 24, 8) + 3 * sample_noise(rng, side, 5, 3)
    return (np.float32([60, 105, 110]) + waves[:height, :width, None]).astype(np.float32)


def add_swimmer(image, centre, length, seed=0):
    """Draw a clearly visible swimmer of `length` pixels at `centre` of the float32 `image`, and return their box."""
    rng = np.random.default_rng(seed)
    sprite = max((render_swimmer(rng) for _ in range(4)), key=lambda x: x.pixels[..., 3].sum())
    scale = length / sprite.size.max()
    composite_sprite(image, sprite, np.array(centre, float), scale, np.eye(2))
    return np.concatenate([centre - sprite.size * scale / 2, centre + sprite.size * scale / 2])


def render_sea(size, lengths, seed=0):
    """Return an RGB image of `size` with a row of swimmers of `lengths`, and their boxes."""
    image, xs = render_water(*size, seed), np.linspace(0, size[0], 2 * len(lengths) + 1)[1::2]
    pairs = enumerate(zip(xs, lengths, strict=True))
    boxes = [add_swimmer(image, (x, size[1] / 2), length, 100 * seed + index) for index, (x, length) in pairs]
    return image.clip(0, 255).astype(np.uint8), np.reshape(boxes, (-1, 4))


def write_coco_dataset(directory, flights=("north", "south", "west"), images_per_flight=2):
    """Write images with two swimmers each to `directory`, and return the path of their COCO file."""
    (directory / "images").mkdir(parents=True)
    images, annotations = [], []
    for index, flight in enumerate(np.repeat(flights, images_per_flight).tolist()):
        image, boxes = render_sea((256, 192), [28, 44], index)
        cv2.imwrite(directory / "images" / (name := f"{flight}_{index:04}.jpg"), image[..., ::-1])
        images.append({"id": index, "file_name": name, "width": 256, "height": 192})
        annotations += [{"image_id": index, "category_id": 1, "bbox": [*x[:2], *x[2:] - x[:2]]} for x in boxes]
    categories = [{"id": 1, "name": "swimmer"}, {"id": 2, "name": "boat"}]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (path := directory / "instances.json").write_text(json.dumps(content))
    return path
