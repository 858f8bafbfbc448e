"""Text encoders, and loading them from the Hugging Face Hub."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import open_clip
import pytest
import safetensors.torch

from aeroact.params import TextParams
from aeroact.text.descriptions import Description, describe_classes
from aeroact.text.encoders import embed_classes
from tests.support.projects import run_command

SMALL_BERT = "sentence-transformers/all-MiniLM-L6-v2"
# Registers the CLIP architecture `tiny`, whose weights `openai` are in the Hub repository `test/tiny`.
EMBED_SCRIPT = """
import sys, tempfile, pathlib, aeroact.errors, open_clip
from aeroact.params import TextParams
from aeroact.text.descriptions import describe_classes
from aeroact.text.encoders import embed_classes
open_clip.add_model_config("tiny.json")
open_clip.pretrained._PRETRAINED["tiny"] = {"openai": {"hf_hub": "test/tiny/"}}
with aeroact.errors.report_errors():
    embed_classes(describe_classes({"wave"}), TextParams(encoder=sys.argv[1]), pathlib.Path(tempfile.mkdtemp(dir=".")))
"""
TINY_CLIP = {
    "embed_dim": 8,
    "vision_cfg": {"image_size": 16, "patch_size": 16, "layers": 1, "width": 64},
    "text_cfg": {"layers": 1, "width": 8, "heads": 1},
}


class FakeHubHandler(BaseHTTPRequestHandler):
    """Serves `server.weights` for any file of `test/tiny`, and records each request."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        self.send_response(200 if self.path.startswith("/test/tiny/") and self.server.weights else 404)
        for name, value in {"ETag": "1", "X-Repo-Commit": "0" * 40, "Content-Length": len(self.server.weights)}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.weights)


@pytest.fixture
def fake_hub(tmp_path):
    (tmp_path / "tiny.json").write_text(json.dumps(TINY_CLIP))
    with HTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        server.weights, server.requests = b"", []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run_encoder(name, directory, hub=None):
    """Return the exit status and the output lines of the encoder `name`, with its Hub cache in `directory`."""
    environment = os.environ | {"HF_HOME": str(directory), "HF_HUB_CACHE": str(directory / "hub")}
    if hub:
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
    result = run_command(sys.executable, "-c", EMBED_SCRIPT, name, cwd=directory, env=environment, check=False)
    return result.returncode, (result.stdout + result.stderr).splitlines()


@pytest.mark.parametrize("name", ["tiny", SMALL_BERT])
def test_encoder_downloads_quietly_and_then_loads_offline(tmp_path, fake_hub, name):
    fake_hub.weights = safetensors.torch.save(open_clip.CLIP(**TINY_CLIP).state_dict())
    expected = 0, [f"encoding 6 descriptions with {name}"]
    assert run_encoder(name, tmp_path, fake_hub if name == "tiny" else None) == expected
    assert bool(fake_hub.requests) == (name == "tiny")
    fake_hub.requests.clear()
    assert run_encoder(name, tmp_path, fake_hub) == expected
    assert fake_hub.requests == []


@pytest.mark.parametrize("name", ["tiny", "test/missing"])
def test_encoder_reports_failed_download_in_one_line(tmp_path, fake_hub, name):
    status, [_, error] = run_encoder(name, tmp_path, fake_hub)
    assert status == 1
    assert error.startswith(f"error: cannot load the text encoder {name}: ")
    assert error.endswith("; set text.encoder to null to train without text")


@pytest.mark.parametrize(("name", "repeat_count", "size"), [(TextParams().encoder, 8, 512), (SMALL_BERT, 32, 384)])
def test_embed_classes_encodes_all_of_a_long_text_and_caches_it(tmp_path, monkeypatch, name, repeat_count, size):
    prefix = "A person stands on the apron in front of an aircraft, in a yellow vest. " * repeat_count
    suffixes = {"a": "They wave both arms.", "b": "They fall to the ground."}
    classes = describe_classes(set(suffixes), {label: Description(whole=prefix + x) for label, x in suffixes.items()})
    embeddings = embed_classes(classes, TextParams(encoder=name), tmp_path)
    assert embeddings.shape == (2, 6, size)
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=-1), 1, atol=1e-5)
    assert embeddings[0, 0] @ embeddings[1, 0] < 0.9999
    monkeypatch.delattr("aeroact.text.encoders._encode_texts")
    np.testing.assert_array_equal(embed_classes(classes, TextParams(encoder=name), tmp_path), embeddings)
