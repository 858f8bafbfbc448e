"""The bundle. Its ONNX classifier must match the checkpoint on real windows."""

from aeroact.models.classifier import ActionClassifier
from aeroact.models.export import write_bundle
from aeroact.params import Params
from aeroact.perception.models import resolve_model_files
from aeroact.project import paths
from aeroact.recognition.bundle import Thresholds
from aeroact.samples.sample_set import SampleSet
from aeroact.utils.records import read_json


def run(params: Params) -> None:
    """Write the bundle, with the models of `params.perception` if the dataset is video."""
    is_video = paths.WEIGHTS_FINGERPRINT.read_text() != "none"
    model_files = resolve_model_files(params.perception, paths.get_root()) if is_video else {}
    classifier, windows = ActionClassifier.load(paths.CHECKPOINT), SampleSet(paths.FEATURES).get_example_windows()
    thresholds, metrics = Thresholds.read(paths.THRESHOLDS), read_json(paths.METRICS)
    write_bundle(paths.BUNDLE, classifier, windows, thresholds, metrics, params, model_files)
