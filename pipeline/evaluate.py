"""Thresholds from the validation clips; metrics, predictions and robustness from the test clips."""

from aeroact.evaluation.evaluate import evaluate_classifier
from aeroact.models.classifier import ActionClassifier
from aeroact.project import paths
from aeroact.project.stage import stage
from aeroact.samples.sample_set import SampleSet
from aeroact.utils.records import write_json

with stage() as params:
    result = evaluate_classifier(
        ActionClassifier.load(paths.CHECKPOINT), SampleSet(paths.FEATURES), params.events, params.robustness
    )
    result.thresholds.write(paths.THRESHOLDS)
    result.analysis.write(paths.ANALYSIS)
    write_json(paths.METRICS, result.metrics)
    write_json(paths.PREDICTIONS, [vars(prediction) for prediction in result.predictions])
    print(f"test accuracy {result.metrics['accuracy']:.1%} on {len(result.predictions)} clips")
