import pytest

from aeroact import AeroactError, limits
from aeroact.utils.yaml_files import read_yaml

ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(ALIAS_BOMB, "too large: with aliases expanded", id="aliases"),
        pytest.param("[" * 200 + "]" * 200, "too large", id="depth"),
        pytest.param("# " + "x" * limits.YAML_BYTES, "too large: 2.0 MB", id="size"),
        pytest.param("train: {epochs: 1}\ntrain: {seed: 2}", "line 2: `train` is a duplicate key", id="duplicate"),
        pytest.param("a: !!python/object/apply:os.getcwd []", "not valid YAML", id="code"),
        pytest.param("a: 2027-13-45", "not valid YAML", id="date"),
    ],
)
def test_read_yaml_rejects_invalid_file(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(AeroactError, match=rf"a\.yaml: .*{message}"):
        read_yaml(dict, tmp_path / "a.yaml")
