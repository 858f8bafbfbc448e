import json

import numpy as np
import pytest
import torch

from aeroact.params import TextParams
from aeroact.project.fingerprints import compute_fingerprints
from aeroact.stages.train import _discard_damaged_checkpoint
from aeroact.text import encoders
from aeroact.text.descriptions import Description, describe_classes
from aeroact.utils.hashing import hash_file


@pytest.fixture
def fingerprints_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        (tmp_path / name).write_text(name)
    compute_fingerprints(["a", "b"])
    return tmp_path / ".cache" / "fingerprints.json"


def test_compute_fingerprints_ignores_damaged_cache(tmp_path, fingerprints_path):
    digest = hash_file(tmp_path / "a")
    fingerprints_path.write_text(fingerprints_path.read_text().replace(digest, digest[::-1]))
    assert compute_fingerprints(["a"]) == {"a": digest}


def test_compute_fingerprints_drops_deleted_files(tmp_path, fingerprints_path):
    (tmp_path / "a").unlink()
    compute_fingerprints(["c"])
    assert list(json.loads(fingerprints_path.read_text())) == ["b", "c"]


@pytest.mark.parametrize("damage", [lambda content: content[:-100], lambda content: content.replace(b"QQQ", b"QRQ", 1)])
def test_train_discards_only_damaged_checkpoint(tmp_path, damage):
    torch.save(torch.full([100], ord("Q"), dtype=torch.uint8), path := tmp_path / "a.pt")
    _discard_damaged_checkpoint(path)
    path.write_bytes(damage(path.read_bytes()))
    _discard_damaged_checkpoint(path)
    assert not path.exists()


def test_embed_classes_recomputes_damaged_embeddings(tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "_encode_texts", lambda texts, *_: [np.ones(4, np.float32)] * len(texts))
    classes = describe_classes({"a", "b"}, {label: Description(whole=label) for label in "ab"})
    expected = encoders.embed_classes(classes, TextParams(), tmp_path)
    for path in tmp_path.glob("*.npy"):
        path.write_bytes(path.read_bytes()[:-1] + b"\0")
    np.testing.assert_array_equal(encoders.embed_classes(classes, TextParams(), tmp_path), expected)
