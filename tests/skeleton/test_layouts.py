import pytest

from aeroact.skeleton.layouts import COCO17, Layout


def test_layout_requires_each_joint_in_one_part():
    with pytest.raises(ValueError, match="exactly one part"):
        Layout(**COCO17.model_dump() | {"parts": {"head": ("nose",)}})
