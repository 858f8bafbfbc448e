"""The manifest: clips, fingerprints, labels, subjects and splits. It always runs, and repeats itself exactly."""

from collections import Counter

from aeroact.datasets.formats import FORMATS
from aeroact.datasets.manifest import SPLITS
from aeroact.engines.weights import find_weights
from aeroact.project import paths
from aeroact.project.ingest import make_manifest
from aeroact.project.stage import stage
from aeroact.recognition.bundle import WEIGHTS_FILE, Bundle
from aeroact.utils.files import write_text
from aeroact.utils.hashing import hash_file, source_fingerprints
from aeroact.utils.tables import write_table

with stage() as params:
    clips, spans, classes = make_manifest(params.dataset, paths.root())
    is_video = FORMATS[params.dataset.format].is_video
    write_table(paths.VIDEOS, clips if is_video else [])
    write_table(paths.RECORDINGS, [] if is_video else clips)
    write_table(paths.SPANS, spans)
    classes.write(paths.CLASSES)
    FORMATS[params.dataset.format].properties.write(paths.TRAITS)

    # Weights and installed code lie outside the project, so stages depend on their fingerprints.
    weights = filter(None, [params.perception.weights, params.perception.detector, params.perception.keypoints])
    digests = (hash_file(find_weights(name, paths.root())) for name in weights)
    write_text(paths.WEIGHTS_FINGERPRINT, " ".join(digests) if is_video else "none")
    start = params.train.init_from and Bundle.from_name(params.train.init_from, paths.root()).get_verified_path(
        WEIGHTS_FILE
    )
    write_text(paths.INIT_FINGERPRINT, hash_file(start) if start else "none")
    for file, digest in source_fingerprints().items():
        (paths.CODE_FINGERPRINTS / file).parent.mkdir(parents=True, exist_ok=True)
        (paths.CODE_FINGERPRINTS / file).write_text(f"# {digest}\n")

    sizes = Counter(span.split for span in spans)
    print(f"{len(clips)} clips of {len(classes.labels)} classes;", ", ".join(f"{sizes[s]} {s}" for s in SPLITS))
