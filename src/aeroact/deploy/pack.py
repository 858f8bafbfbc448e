"""Completes a bundle directory with perception models, reference examples, trtexec commands and metadata."""

import math
from collections.abc import Iterator
from pathlib import Path

from aeroact.deploy.examples import ReferenceExamples, get_examples_filename
from aeroact.engines import open_vino
from aeroact.engines.tensor_rt import Profile
from aeroact.engines.weights import DETECTOR_CREDITS
from aeroact.perception.compact_detector import BOAT_OUTPUT
from aeroact.perception.models import KEYPOINTS_FILE, MODEL_FILES
from aeroact.perception.regions import CROP_SIZES, MAX_REGION_SIDE
from aeroact.perception.yolo import BATCH_SIZE, GPU_BATCH_SIZE
from aeroact.recognition.bundle import CLASSIFIER_FILE, METADATA_FILE, WEIGHTS_FILE, BundleMetadata
from aeroact.utils.files import write_atomically, write_bytes, write_text
from aeroact.utils.hashing import hash_file

ONNX_FILES = (*MODEL_FILES, CLASSIFIER_FILE)
TRTEXEC_FILE = "trtexec.sh"
CLASSIFIER_LICENCE = "its trainer's, within the terms of the training data"
_TRTEXEC_HEADER = """#!/bin/sh
# Builds and times TensorRT engines where aeroact cannot run, as on a Xavier NX (JetPack 5). Run it in this directory.
# The engines are float32. Add --fp16 only after comparing a model's outputs with those in its .npz file.
set -e
PATH="$PATH:/usr/src/tensorrt/bin"
"""


def create_profiles(model_name: str, examples: ReferenceExamples) -> list[Profile]:
    """Return the TensorRT profiles that cover `examples` and every runtime input of the model file `model_name`.

    Memory is allocated for the largest shape of any profile, so batches, which hold only small crops, get their own.
    """
    example_shape = (1, *examples.inputs.shape[1:])
    if model_name in (CLASSIFIER_FILE, KEYPOINTS_FILE):
        return [Profile(example_shape, example_shape, example_shape)]
    stride = 64 if "score_64" in examples.outputs else 32
    width, height = (math.ceil(side / stride) * stride for side in CROP_SIZES[-1])
    batch_shape = (GPU_BATCH_SIZE, height, width, 3)
    return [
        Profile((1, stride, stride, 3), example_shape, (1, MAX_REGION_SIDE, MAX_REGION_SIDE, 3)),
        Profile((2, stride, stride, 3), (BATCH_SIZE, *batch_shape[1:]), batch_shape),
    ]


def _iter_trtexec_commands(model_path: Path) -> Iterator[str]:
    """Yield one command for each profile of `model_path`: TensorRT 8.5's trtexec builds one profile per engine."""
    model = open_vino.Model(model_path)
    examples = ReferenceExamples.read(model_path.with_name(get_examples_filename(model_path.name)))
    for suffix, profile in zip(("", "_batch"), create_profiles(model_path.name, examples), strict=False):
        shapes = zip(("min", "opt", "max"), ("x".join(map(str, shape)) for shape in profile), strict=True)
        options = "".join(f" --{bound}Shapes={model.input_name}:{shape}" for bound, shape in shapes)
        command = f"trtexec --onnx={model_path.name} --saveEngine={model_path.stem}{suffix}.plan --noTF32"
        yield f"{command}{options if None in model.input_shape else ''}\n"


def pack_bundle(directory: Path, metadata: BundleMetadata, perception_models: dict[str, Path]) -> None:
    """Add `perception_models` to `directory`, which has the classifier and the files that `metadata` lists.

    The metadata is written last, so that an incomplete directory is not a valid bundle.
    """
    licences = {name: metadata.licences.get(name, CLASSIFIER_LICENCE) for name in (CLASSIFIER_FILE, WEIGHTS_FILE)}
    for name, model_path in perception_models.items():
        write_bytes(directory / name, model_path.read_bytes())
        with write_atomically(directory / get_examples_filename(name)) as temporary_path:
            (examples := ReferenceExamples.from_perception_model(directory / name)).write(temporary_path)
        licences[name] = "its author's; RTMPose is Apache-2.0" if name == KEYPOINTS_FILE else "AGPL-3.0 (Ultralytics)"
        if BOAT_OUTPUT in examples.outputs:
            credit = DETECTOR_CREDITS.get(metadata.perception.detector or "")
            licences[name] = "; ".join(filter(None, [CLASSIFIER_LICENCE, credit]))
    licences = metadata.licences | licences
    model_names = [name for name in ONNX_FILES if name in licences]
    commands = (command for name in model_names for command in _iter_trtexec_commands(directory / name))
    write_text(directory / TRTEXEC_FILE, _TRTEXEC_HEADER + "".join(commands))
    file_names = [*licences, *map(get_examples_filename, model_names), TRTEXEC_FILE]
    checksums = {name: hash_file(directory / name) for name in file_names}
    metadata.model_copy(update={"licences": licences, "checksums": checksums}).write(directory / METADATA_FILE)
