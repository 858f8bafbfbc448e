"""Class descriptions and the shipped vocabularies."""

from aeroact.text.descriptions import VOCABULARY_DIRECTORY, describe_classes, load_vocabulary, read_descriptions


def test_describe_classes_overrides_template_with_user_text(tmp_path):
    (tmp_path / "d.yaml").write_text("fall: Drops down.\nwave:\n  left_arm: Swings.\n  mirror: wave\n")
    labels = {"fall", "wave", "sit_down"}
    descriptions = describe_classes(labels, read_descriptions(tmp_path / "d.yaml", labels)).descriptions
    assert descriptions["fall"].whole == "Drops down."
    assert (descriptions["wave"].left_arm, descriptions["wave"].mirror) == ("Swings.", "wave")
    assert "sit down" in descriptions["sit_down"].right_leg


def test_describe_classes_infers_mirror_from_label():
    expected = {"Turn Left": "Turn Right", "Turn Right": "Turn Left", "tail_to_port": "none", "upright": None}
    assert {label: entry.mirror for label, entry in describe_classes(set(expected)).descriptions.items()} == expected


def test_shipped_vocabularies_are_complete():
    vocabularies = {path.stem: load_vocabulary(path.stem) for path in VOCABULARY_DIRECTORY.iterdir()}
    assert [len(vocabularies[name]) for name in ("ntu", "uav_human", "maritime")] == [120, 155, 4]
    for entries in vocabularies.values():
        assert all(all(entry.model_dump(exclude={"mirror"}).values()) for entry in entries.values())
        assert {entry.mirror for entry in entries.values()} <= {None, "same", "none", *entries}
