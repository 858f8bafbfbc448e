"""Motion of the body except the arms: a marshaller stands or steps; other people also walk, bend, sit and lie."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator

from aeroact.datasets.synthesis.arms import normalise_vectors
from aeroact.datasets.synthesis.body import Stance
from aeroact.skeleton.poses import Array

# Forward lean, thigh angle, shin angle and whole-body tilt, in radians.
_POSTURES = {
    "stand": (0, 0, 0, 0),
    "bend": (1.1, 0.2, -0.1, 0),
    "crouch": (0.6, 1.6, -0.7, 0),
    "sit": (0.1, 1.5, 0, 0),
    "lie": (0, 0.4, -0.2, 1.5),
}
_ACTIVITY_POSTURES = {
    "stand": ("stand",),
    "walk": ("stand",),
    "work": ("stand", "bend", "bend", "crouch"),
    "sit": ("sit", "sit", "sit", "stand", "bend"),
    "lie": ("lie", "lie", "sit", "stand", "crouch"),
}


def sample_smooth_noise(times: Array, interval: float, shape: tuple[int, ...], rng: Generator) -> Array:
    """Return noise [times, *shape] that interpolates standard normal draws from `rng`, `interval` seconds apart."""
    knots = np.arange(0, times[-1] + 2 * interval, interval)
    return PchipInterpolator(knots, rng.normal(size=(len(knots), *shape)))(times)


def create_stance(activity: str, times: Array, heading: Array, rng: Generator) -> Stance:
    """Return a stance drawn from `rng` for `activity` at `times`, facing `heading` [times] radians."""
    knots = np.arange(0, times[-1] + 3, rng.uniform(0.8, 2))
    names = rng.choice(_ACTIVITY_POSTURES[activity], len(knots)).repeat(2)[: len(knots)]  # each is reached, then held
    postures = np.array([_POSTURES[name] for name in names]) * rng.uniform(0.7, 1.2, (len(knots), 4))
    lean, thigh, shin, tilt = PchipInterpolator(knots, postures)(times).T
    sway = 0.02 if activity == "stand" else 0.1
    tilt_direction = rng.uniform(0, 2 * np.pi)
    mean_torso_angles = np.outer(lean, [1, 0, 0]) + rng.normal(0, [0.06, 0.08, 0.02])
    return Stance(
        torso=mean_torso_angles + sway * sample_smooth_noise(times, 1.5, (3,), rng),
        head=rng.normal(0, [0.15, 0.2, 0.05]) + [0.1, 0.3, 0.04] * sample_smooth_noise(times, 2, (3,), rng),
        legs=np.stack([thigh, shin], axis=-1)[:, None] + 2 * sway * sample_smooth_noise(times, 2, (2, 2), rng),
        leg_spread=rng.uniform(-0.06, 0.16),
        body=np.stack([tilt * np.cos(tilt_direction), heading, tilt * np.sin(tilt_direction)], axis=-1),
    )


def apply_gait(stance: Stance, arms: Array, times: Array, amplitude: float, rng: Generator) -> tuple[Stance, Array]:
    """Return `stance` and `arms` at `times` with a gait drawn from `rng`. An `amplitude` of 1 is a brisk walk."""
    phase = 2 * np.pi * rng.uniform(0.7, 1 + 0.3 * amplitude) * times[:, None] + np.array([0, np.pi])
    thigh = 0.4 * amplitude * np.sin(phase)
    legs = np.stack([thigh, thigh - 0.9 * amplitude * np.cos(phase).clip(0)], axis=-1)
    swing_weight = (-arms[:, :, 1, 1] - 0.8).clip(0) * 5  # only an arm whose forearm points down swings
    swing = (-rng.uniform(0.5, 1.4) * thigh * swing_weight)[..., None, None] * np.array([[0, 0, 1], [-0.25, 0, 1.5]])
    return replace(stance, legs=stance.legs + legs), normalise_vectors(arms + swing)
