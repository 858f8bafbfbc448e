"""The frame index: timestamps, rotation, size, and which videos are damaged."""

from aeroact.datasets.manifest import Clip
from aeroact.project import paths
from aeroact.project.frame_index import index_videos
from aeroact.project.stage import stage
from aeroact.utils.tables import read_table, write_table

with stage():
    write_table(paths.FRAME_INDEX, index_videos(read_table(Clip, paths.VIDEOS)))
