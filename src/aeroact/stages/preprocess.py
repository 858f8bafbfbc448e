"""The views to extract from each video, and a contact sheet. Filters and views are applied as frames are read."""

from collections import defaultdict

from aeroact.datasets.manifest import Span
from aeroact.errors import AeroactError
from aeroact.params import Params, PreprocessParams
from aeroact.project import paths
from aeroact.stages.decode import list_readable_videos
from aeroact.utils.records import FrozenModel
from aeroact.utils.tables import read_table
from aeroact.video.contact_sheet import write_contact_sheet


class ViewPlan(FrozenModel):
    filters: PreprocessParams
    seed: int
    views: dict[str, list[str]]  # by video, without the clean view


def run(params: Params) -> None:
    """Write the plan and the contact sheet for `params.preprocess` and `params.views`."""
    videos, view_names = list_readable_videos(), params.views.test + params.views.train
    if view_names and not videos:
        raise AeroactError("params.yaml: `views` require video, but this dataset consists of skeletons")
    clip_views: dict[str, set[str]] = defaultdict(set)
    for span in read_table(Span, paths.SPANS):
        clip_views[span.clip].update(params.views.get_split_views(span.split))
    views = {clip: sorted(names) for clip, names in clip_views.items() if names}
    ViewPlan(filters=params.preprocess, seed=params.views.seed, views=views).write(paths.VIEWS)
    video_paths = [paths.get_root() / video.path for video in videos]
    write_contact_sheet(video_paths, params.preprocess, view_names, paths.CONTACT_SHEET)
