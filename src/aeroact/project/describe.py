"""`aeroact describe`: fill in the descriptions file."""

import logging
from pathlib import Path

from aeroact.datasets.formats import read_dataset
from aeroact.params import Params
from aeroact.project import paths
from aeroact.project.editing import edit_yaml
from aeroact.skeleton.layouts import PARTS
from aeroact.text.descriptions import Description, load_descriptions
from aeroact.text.language_model import build_prompt, load_language_model
from aeroact.utils.system import track_progress
from aeroact.utils.yaml_files import read_yaml

logger = logging.getLogger(__name__)


def write_descriptions(labels: list[str], path: Path | None, model: str, prompt: int, overwrite: bool) -> None:
    """Add text for `labels` to the file at `path`, from `model` with `prompt`, saving after each class.

    `labels` and `path` default to the current project's. Existing text is replaced only with `overwrite`.
    """
    if not (labels and path):
        params = read_yaml(Params, paths.PARAMS).dataset
        path = path or Path(params.descriptions)
        labels = labels or params.classes or sorted({span.label for span in read_dataset(params, Path()).spans})

    def list_missing_fields(label: str) -> list[str]:
        entry = (load_descriptions(path) if path.exists() else {}).get(label, Description())
        return [field for field in ("whole", *PARTS) if overwrite or not getattr(entry, field)]

    pending = {label: fields for label in labels if (fields := list_missing_fields(label))}
    if not pending:
        logger.info("%s: every class is described already; --overwrite replaces the text", path)
        return
    generate = load_language_model(model)
    for label, fields in track_progress(pending.items(), "describe", "class"):
        answers = dict(zip(fields, generate([build_prompt(label, field, prompt) for field in fields]), strict=True))
        missing_fields = list_missing_fields(label)  # the user may have edited the file during generation
        with edit_yaml(path) as content:
            key = next((key for key in content if str(key) == label), label)
            if not isinstance(content.get(key), dict):
                content[key] = {"whole": content[key]} if content.get(key) else {}
            content[key].update({field: text for field, text in answers.items() if field in missing_fields})
    logger.info("%s: %s described %d classes; read them before training", path, model, len(pending))
