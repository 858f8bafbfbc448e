import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from aeroact import AeroactError
from aeroact.engines.weights import RELEASES, Release, find_weights

CONTENT = b"fake weights"


@pytest.fixture
def served_path(tmp_path, monkeypatch):
    """The file that a local server serves as the release `test.pt`."""
    (tmp_path / "site").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/test.pt"
        monkeypatch.setitem(RELEASES, "test.pt", Release(url, hashlib.sha256(CONTENT).hexdigest(), "CC0"))
        monkeypatch.setenv("AEROACT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("AEROACT_WEIGHTS", str(tmp_path))
        yield tmp_path / "site/test.pt"
        server.shutdown()


def test_find_weights_downloads_once(served_path):
    served_path.write_bytes(CONTENT)
    path = find_weights("test.pt")
    served_path.unlink()
    assert find_weights("test.pt") == path
    assert path.read_bytes() == CONTENT


def test_find_weights_repeats_damaged_download(served_path):
    served_path.write_bytes(CONTENT)
    find_weights("test.pt").write_bytes(b"damaged")
    assert find_weights("test.pt").read_bytes() == CONTENT


def test_find_weights_prefers_weights_directory(served_path, tmp_path):
    (tmp_path / "test.pt").write_bytes(CONTENT)
    assert find_weights("test.pt") == tmp_path / "test.pt"


@pytest.mark.parametrize("name", RELEASES)
def test_find_weights_rejects_release_with_wrong_checksum(tmp_path, monkeypatch, name):
    monkeypatch.setenv("AEROACT_WEIGHTS", str(tmp_path))
    (tmp_path / name).write_bytes(CONTENT)
    with pytest.raises(AeroactError, match="SHA-256 differs"):
        find_weights(name)


@pytest.mark.parametrize(("content", "cause"), [(None, "HTTPError"), (b"other", "SHA-256 differs")])
def test_find_weights_names_target_directory_after_failed_download(served_path, tmp_path, content, cause):
    if content:
        served_path.write_bytes(content)
    with pytest.raises(AeroactError, match=f"{cause}.*put test.pt in {tmp_path}"):
        find_weights("test.pt")
    assert not any(map(Path.is_file, (tmp_path / "cache").rglob("*")))
