"""A missing program must not let CI pass with skipped tests."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import require_program

INSTALL_SCRIPT = Path(__file__).parent / "support/install_programs.sh"


@pytest.mark.parametrize(("ci", "expected"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)])
def test_require_program_fails_in_ci_and_skips_elsewhere(monkeypatch, ci, expected):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="missing-program is not") as raised:
        require_program("missing-program")
    assert raised.type is expected


@pytest.mark.parametrize(("ci", "expected_status"), [("true", 1), ("", 0)])
def test_install_script_fails_only_in_ci(tmp_path, ci, expected_status):
    environment = {"PATH": str(tmp_path), "CI": ci}
    result = subprocess.run([shutil.which("sh"), INSTALL_SCRIPT], cwd=tmp_path, env=environment, capture_output=True)
    assert result.returncode == expected_status
    assert b"not installed: ffmpeg chromium strace mediamtx" in result.stderr
