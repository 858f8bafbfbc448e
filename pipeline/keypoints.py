"""The skeleton store: YOLO-pose's keypoints, or those that the dataset comes with."""

import shutil

from aeroact.datasets.formats import FORMATS, write_skeletons
from aeroact.datasets.manifest import Clip
from aeroact.project import paths
from aeroact.project.stage import stage
from aeroact.utils.files import write_atomically
from aeroact.utils.tables import read_table

with stage() as params:
    if FORMATS[params.dataset.format].is_video:
        with write_atomically(paths.SKELETONS) as draft:
            shutil.copyfile(paths.TRACKS, draft)
    else:
        write_skeletons(params.dataset, read_table(Clip, paths.RECORDINGS), paths.root(), paths.SKELETONS)
