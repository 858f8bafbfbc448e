import os
import shutil
import signal
import subprocess
import sys
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact import AeroactError
from aeroact.utils import cache
from aeroact.utils.cache import CacheLease, get_checksum_path, read_entry, write_entry


@pytest.fixture
def write_entries(tmp_path, monkeypatch):
    """Return a function that writes entries by index, with that last use, to a cache that has room for four."""
    monkeypatch.setenv("AEROACT_CACHE_GB", str(4700 / 2**30))

    def write(*indices):
        for index in indices:
            write_entry(path := get_entry_path(tmp_path, index), bytes(1000))
            for file in filter(os.path.exists, (path, get_checksum_path(path))):
                os.utime(file, (index, index))

    return write


def get_entry_path(directory, index):
    return directory / "openvino" / f"{index:024x}.blob"


def list_entries(directory):
    return sorted(int(path.stem, 16) for path in directory.glob("openvino/*.blob"))


@given(content=st.binary(min_size=1), offset=st.integers(0), bit=st.integers(0, 7), is_in_checksum=st.booleans())
def test_read_entry_rejects_any_bit_flip(cache_directory, content, offset, bit, is_in_checksum):
    write_entry(path := cache_directory / "test" / "entry", content)
    assert read_entry(path) == content
    damaged = bytearray((damaged_path := get_checksum_path(path) if is_in_checksum else path).read_bytes())
    damaged[offset % len(damaged)] ^= 1 << bit
    damaged_path.write_bytes(damaged)
    assert read_entry(path) is None


def test_write_entry_evicts_least_recently_used(tmp_path, write_entries):
    write_entries(1, 2, 3, 4)
    assert read_entry(get_entry_path(tmp_path, 1))
    write_entries(5, 6)
    assert list_entries(tmp_path) == [1, 4, 5, 6]
    assert len(list((tmp_path / "openvino").iterdir())) == 8


def test_eviction_removes_abandoned_files_and_keeps_foreign_ones(tmp_path, write_entries):
    key = "f" * 24
    kept = ["weights/yolo11n-pose.pt", f"tensorrt/{key}.plan", "onnx/mine.onnx", f"frames/{key}.jpg", f"{key}.blob"]
    evicted = [f"training/{key}.pt", f"frames/{key}.json", f"tracks/.{key}.1.parquet", f"tracks/.{key}.a/0.parquet"]
    for name in kept + evicted:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(5000))
    write_entries(1)
    assert [name for name in kept + evicted if (tmp_path / name).exists()] == kept
    assert not any((tmp_path / "tracks").iterdir())


def test_lease_protects_more_than_limit_until_released(tmp_path, write_entries):
    lease = CacheLease(tmp_path)
    for index in range(8):
        lease.protect_entry(get_entry_path(tmp_path, index))
    write_entries(*range(8))
    assert list_entries(tmp_path) == list(range(8))
    del lease
    assert list_entries(tmp_path) == [4, 5, 6, 7]


def test_lease_of_other_process_holds_until_it_is_killed(tmp_path, write_entries):
    script = f"""from pathlib import Path
from aeroact.utils.cache import protect_entry
print(protect_entry(Path("{get_entry_path(tmp_path, 1)}")), flush=True)
input()"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        write_entries(*range(1, 7))
        assert list_entries(tmp_path) == [1, 4, 5, 6]
        process.send_signal(signal.SIGKILL)
        process.wait()
    write_entries(7)
    assert list_entries(tmp_path) == [4, 5, 6, 7]
    assert not any((tmp_path / ".leases").iterdir())


def test_cache_is_scanned_once_and_never_for_hits(tmp_path, write_entries, monkeypatch):
    monkeypatch.setattr(cache, "_scan_entries", scan_entries := Mock(wraps=cache._scan_entries))
    write_entries(1, 2, 3)
    cache._free_bytes.clear()
    assert read_entry(CacheLease(tmp_path).protect_entry(get_entry_path(tmp_path, 1)))
    assert scan_entries.call_count == 1


def test_read_only_cache_is_readable(tmp_path, write_entries, monkeypatch):
    write_entries(1)
    shutil.rmtree(tmp_path / ".leases", ignore_errors=True)
    for name in ("mkdir", "utime", "unlink"):  # file modes do not restrict root
        monkeypatch.setattr(os, name, Mock(side_effect=OSError("Read-only file system")))
    assert read_entry(CacheLease(tmp_path).protect_entry(get_entry_path(tmp_path, 1))) == bytes(1000)


@pytest.mark.parametrize("value", ["10GB", "-1", "nan"])
def test_lease_rejects_invalid_limit(tmp_path, monkeypatch, value):
    monkeypatch.setenv("AEROACT_CACHE_GB", value)
    with pytest.raises(AeroactError, match=f"AEROACT_CACHE_GB: '{value}' is not"):
        CacheLease(tmp_path)
