"""`aeroact upgrade`: replacing a project's dvc.yaml and stage scripts with the installed version's."""

import hashlib
import itertools
import json
import logging
from pathlib import Path

from pydantic import BaseModel

from aeroact.errors import AeroactError
from aeroact.project import paths
from aeroact.project.scaffold import read_pipeline_template
from aeroact.utils.files import write_bytes
from aeroact.utils.yaml_files import read_yaml

logger = logging.getLogger(__name__)

_RELEASED_DIGESTS = Path(__file__).with_name("released_files.yaml")
_DEFAULT_TRAINER = "python"


class _Pipeline(BaseModel):
    vars: list[str | dict[str, object]] = []


def upgrade_project(directory: Path) -> None:
    """Upgrade the project in `directory`. A replaced file is backed up unless it is exactly as a release wrote it."""
    has_stage_script = any(b"aeroact" in script.read_bytes() for script in directory.glob("pipeline/*.py"))
    if not (has_stage_script and (directory / paths.PARAMS).is_file()):
        raise AeroactError(f"{directory}: not an aeroact project: expected params.yaml and stage scripts in pipeline/")
    template = read_pipeline_template()
    if (trainer := _read_trainer(directory / paths.PIPELINE)) != _DEFAULT_TRAINER:
        old_line, new_line = f"- trainer: {_DEFAULT_TRAINER}", f"- trainer: {json.dumps(trainer, ensure_ascii=False)}"
        template[paths.PIPELINE] = template[paths.PIPELINE].replace(old_line.encode(), new_line.encode())
    existing = {path: (directory / path).read_bytes() for path in template if (directory / path).exists()}
    outdated = [path for path in template if _hash_text(existing.get(path, b"")) != _hash_text(template[path])]
    if not outdated:
        logger.info("%s: already up to date", directory.resolve())
        return

    released_digests = read_yaml(set[str], _RELEASED_DIGESTS)
    candidates = (directory / f"upgrade-backup-{number}" for number in itertools.count(1))
    backup_directory = next(path for path in candidates if not path.exists())
    for path in outdated:
        if path in existing and _hash_text(existing[path]) not in released_digests:
            write_bytes(backup_directory / path, existing[path])
            logger.warning("%s had local edits; its previous content is in %s", path, backup_directory / path)
        write_bytes(directory / path, template[path])
    logger.info("upgraded %d files; review them with `git diff`, then run `dvc repro`", len(outdated))


def _read_trainer(pipeline_path: Path) -> object:
    """Return the variable `trainer`, the one setting that users are told to edit in dvc.yaml."""
    variables = read_yaml(_Pipeline, pipeline_path).vars if pipeline_path.exists() else []
    return next((x["trainer"] for x in variables if isinstance(x, dict) and "trainer" in x), _DEFAULT_TRAINER)


def _hash_text(content: bytes) -> str:
    """Hash `content` without its line-ending style, which git may have converted."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:24]
