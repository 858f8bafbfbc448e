"""The bundle. Its classifier must match the checkpoint on real windows."""

from aeroact.models.classifier import ActionClassifier
from aeroact.models.export import write_bundle
from aeroact.perception.models import resolve_model_files
from aeroact.project import paths
from aeroact.project.stage import stage
from aeroact.recognition.bundle import Thresholds
from aeroact.samples.sample_set import SampleSet
from aeroact.utils.records import read_json

with stage() as params:
    from_video = paths.WEIGHTS_FINGERPRINT.read_text() != "none"
    write_bundle(
        paths.BUNDLE,
        ActionClassifier.load(paths.CHECKPOINT),
        SampleSet(paths.FEATURES).get_example_windows(),
        Thresholds.read(paths.THRESHOLDS),
        read_json(paths.METRICS),
        params,
        resolve_model_files(params.perception, paths.root()) if from_video else {},
    )
