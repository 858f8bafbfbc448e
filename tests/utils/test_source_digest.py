import shutil

import pytest

from aeroact.utils import source_digest


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    """A directory that replaces the package, with an empty cache."""
    (directory := tmp_path / "package").mkdir()
    monkeypatch.setenv("AEROACT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(source_digest, "PACKAGE_DIRECTORY", directory)
    monkeypatch.setattr(source_digest, "_hash_package_files", source_digest._hash_package_files.__wrapped__)
    return directory


def test_cached_function_runs_again_only_for_other_arguments_or_source(package_directory, tmp_path):
    calls = []

    @source_digest.cache_until_source_changes
    def count_calls(name):
        calls.append(name)
        return {name: len(calls)}

    assert [count_calls(name) for name in "aba"] == [{"a": 1}, {"b": 2}, {"a": 1}]
    for expected, name in enumerate(["module.py", "page.html", "book.yaml"], 3):
        (package_directory / name).write_text("")
        assert count_calls("a") == count_calls("a") == {"a": expected}
    (package_directory / "module.py").rename(package_directory / "other.py")
    assert count_calls("a") == {"a": 6}

    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("a file, so that no entry can be written")
    assert count_calls("a") == {"a": 7}
