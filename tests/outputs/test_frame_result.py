import numpy as np

from tests.support.frame_results import create_result, create_status


def test_annotated_image_draws_ignored_person_in_grey():
    result = create_result([create_status(1, "hover", is_ignored=True), create_status(2, "hover")])
    is_coloured = np.ptp(result.annotated_image, axis=-1) > 0
    assert not is_coloured[:, :340].any() and is_coloured[:, 340:].any()
    assert (result.annotated_image[:, :340] != 120).any()
