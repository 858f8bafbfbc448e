"""The views that the detector gets, and a contact sheet of them. Filters and weather run as frames are read."""

from aeroact.datasets.manifest import Span
from aeroact.project import paths
from aeroact.project.frame_index import readable_videos
from aeroact.project.stage import stage
from aeroact.project.view_plan import plan_views
from aeroact.utils.tables import read_table
from aeroact.video.contact_sheet import write_contact_sheet

with stage() as params:
    videos = readable_videos()
    plan_views(videos, read_table(Span, paths.SPANS), params.preprocess, params.views).write(paths.VIEWS)
    files = [paths.root() / video.path for video in videos]
    write_contact_sheet(files, params.preprocess, params.views.test + params.views.train, paths.CONTACT_SHEET)
