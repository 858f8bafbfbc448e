"""reports/index.html, and the result's complete MLflow run."""

import polars as pl

from aeroact.deploy.engine_report import EngineReport
from aeroact.evaluation.analysis import Analysis
from aeroact.evaluation.metrics import Prediction, compute_confusion_matrix
from aeroact.params import CLEAN_VIEW
from aeroact.project import paths
from aeroact.project.frame_index import IndexedVideo
from aeroact.project.mlflow_logger import MlflowLogger, flatten_params
from aeroact.project.stage import stage, stage_timings
from aeroact.recognition.bundle import Bundle
from aeroact.report.figures import plot_confusion_matrix, plot_embeddings, plot_learning_curves, plot_robustness
from aeroact.report.page import Report
from aeroact.samples.sample_set import SAMPLES_FILE, Sample
from aeroact.skeleton.store import StoreReader
from aeroact.utils.files import write_text
from aeroact.utils.records import read_json, write_json
from aeroact.utils.tables import read_table

with stage(timed=False) as params:
    card, analysis, timings = Bundle(paths.BUNDLE).metadata, Analysis.read(paths.ANALYSIS), stage_timings()
    counts = compute_confusion_matrix([Prediction(**row) for row in read_json(paths.PREDICTIONS)], card.labels)
    figures = {
        "confusion_matrix": plot_confusion_matrix(counts, card.labels),
        "learning_curves": plot_learning_curves(pl.read_csv(paths.CURVES)),
        "embeddings": plot_embeddings(analysis.embedding),
        **({"robustness": plot_robustness(analysis.robustness)} if analysis.robustness else {}),
    }
    left_out = [
        *((v.name, f"skipped: {v.damage}") for v in read_table(IndexedVideo, paths.FRAME_INDEX) if not v.times),
        *(
            (name, f"read in part: {clip.damage}")
            for name, clip in StoreReader(paths.SKELETONS).clips.items()
            if clip.damage
        ),
        *(
            (sample.clip, f"nobody found for '{sample.label}' ({sample.split})")
            for sample in read_table(Sample, paths.FEATURES / SAMPLES_FILE)
            if sample.track is None and sample.view == CLEAN_VIEW
        ),
    ]
    engines = EngineReport.read(paths.ENGINES)
    report = Report(card, counts, analysis, figures, left_out, engines, timings, flatten_params(params))
    write_text(paths.REPORT, report.render_html())
    write_json(paths.TIMINGS, {"seconds": timings})
    MlflowLogger().record_result(params, card.metrics, timings, figures)
