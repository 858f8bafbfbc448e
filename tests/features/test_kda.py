import numpy as np
import pytest
import scipy.linalg
import torch
from sklearn.metrics.pairwise import rbf_kernel

from aeroact.features.kda import Kda


@pytest.mark.parametrize(("landmark_count", "min_correlation"), [(150, 0.999), (60, 0.99)])
def test_kda_correlates_with_exact_solution(landmark_count, min_correlation):
    rng, targets = np.random.default_rng(0), np.arange(240) % 3
    angles = rng.uniform(0, 2 * np.pi, 240)
    rings = (1 + targets + rng.normal(0, 0.15, 240))[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    (x_train, x_test), y_train = np.split(rings, [150]), targets[:150]
    kernel, class_mean = rbf_kernel(x_train, gamma=0.5), (y_train[:, None] == y_train) / 50
    between, within = kernel @ (class_mean - 1 / 150) @ kernel, kernel @ (np.eye(150) - class_mean) @ kernel
    ridge = 0.1 / 0.9 * np.trace(kernel @ (np.eye(150) - class_mean)) / 150
    _, coefficients = scipy.linalg.eigh(between, within + ridge * kernel + 1e-9 * np.eye(150))
    expected = rbf_kernel(x_test, x_train, gamma=0.5) @ coefficients[:, :-3:-1]

    kda = Kda(2, class_count=3, landmark_count=landmark_count, gamma=0.5)
    kda.fit(torch.from_numpy(x_train), torch.from_numpy(y_train), shrinkage=0.1)
    actual = kda(torch.from_numpy(x_test).float()).numpy()
    assert min(abs(np.corrcoef(actual[:, axis], expected[:, axis])[0, 1]) for axis in range(2)) > min_correlation
