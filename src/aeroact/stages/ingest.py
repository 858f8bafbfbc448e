"""The manifest of clips, labels and splits, and digests of the weights and code. Always runs; deterministic."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from aeroact.datasets.folds import Folds, assign_splits_and_folds
from aeroact.datasets.formats import FORMATS, read_dataset
from aeroact.datasets.manifest import SPLITS, Clip, Span
from aeroact.engines.weights import find_weights
from aeroact.params import Params
from aeroact.project import paths
from aeroact.project.class_selection import ClassSelection
from aeroact.project.fingerprints import hash_stage_code, list_stages
from aeroact.project.parameter_checks import reject_conflicts, warn_about_unused
from aeroact.recognition.backbone import find_initial_weights
from aeroact.stages.engine import write_engine_environment
from aeroact.text.descriptions import ClassDescriptions, describe_classes, read_descriptions
from aeroact.utils.files import write_text
from aeroact.utils.hashing import hash_file
from aeroact.utils.records import write_json
from aeroact.utils.tables import write_table


def run(params: Params) -> None:
    """Write the manifest for `params.dataset`, and the digests that later stages depend on."""
    root, dataset_format, perception = paths.get_root(), FORMATS[params.dataset.format], params.perception
    clips, spans, folds, classes = _build_manifest(params, root)
    write_table(paths.VIDEOS, clips if dataset_format.is_video else [])
    write_table(paths.RECORDINGS, [] if dataset_format.is_video else clips)
    write_table(paths.SPANS, spans)
    write_json(paths.FOLDS, folds)
    classes.write(paths.CLASSES)
    dataset_format.properties.write(paths.DATASET_PROPERTIES)

    # Weights and installed code are outside the project, so stages depend on their digests.
    weights = {
        paths.WEIGHTS_FINGERPRINT: [perception.weights, perception.detector],
        paths.KEYPOINTS_FINGERPRINT: [perception.keypoints],
    }
    for path, names in weights.items():
        digests = (hash_file(find_weights(name, root)) for name in names if name and dataset_format.is_video)
        write_text(path, " ".join(digests) or "none")  # DVC warns about an empty file
    write_engine_environment()
    initial_weights = find_initial_weights(params.train.init_from, root)
    write_text(paths.INIT_FINGERPRINT, hash_file(initial_weights) if initial_weights else "none")
    for stage in list_stages():
        write_json(paths.CODE_DIGESTS / f"{stage}.json", hash_stage_code(stage))

    counts = Counter(span.split for span in spans)
    sizes = [f"{counts[x]} {x}" if counts[x] else f"{len(folds)}-fold cross-validation" for x in SPLITS]
    print(f"{len(clips)} clips of {len(classes.labels)} classes;", ", ".join(sizes))


def _build_manifest(params: Params, root: Path) -> tuple[list[Clip], list[Span], Folds, ClassDescriptions]:
    reject_conflicts(params)
    dataset = read_dataset(params.dataset, root)
    selection = ClassSelection.from_dataset(dataset, params.dataset)
    warn_about_unused(params, selection.spans)
    labels, source_ids = selection.labels, selection.get_source_ids()
    clips = [replace(clip, path=_make_relative(Path(clip.path), root)) for clip in selection.clips]
    spans, folds = assign_splits_and_folds(selection.spans, source_ids, params.dataset)
    # Spans of excluded classes are kept without a split, so that their time does not count as a gap.
    spans += [replace(x, split=None) for x in dataset.spans if x.label not in labels and x.clip in source_ids]

    user_descriptions = read_descriptions(
        root / params.dataset.descriptions, {span.label for span in dataset.spans} | labels
    )
    return clips, spans, folds, describe_classes(labels, dataset.descriptions, user_descriptions)


def _make_relative(path: Path, root: Path) -> str:
    """Return `path` relative to `root` if it is inside, so that a project can move with its footage."""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)
