"""`aeroact upgrade`, on the project directory that the first release created."""

import re
import shutil

import pytest
import yaml

from aeroact import AeroactError
from aeroact.project.fingerprints import list_stages
from aeroact.project.scaffold import read_pipeline_template
from aeroact.project.upgrade import upgrade_project
from tests.support.projects import ROOT, Project, list_executed_stages, run_command


@pytest.fixture
def released_project(tmp_path):
    shutil.unpack_archive(ROOT / "tests/golden/project.tar.gz", tmp_path / "project")
    project = Project(tmp_path / "project")
    for command in ("init", "add --all", "commit --message start"):
        project.run_git(*command.split())
    return project


def read_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(directory): path.read_bytes() for path in files}


def test_upgraded_project_keeps_user_files_and_runs_every_stage(released_project):
    project, book = released_project, str(ROOT / "tests/golden/book.yaml")
    project.set_params("dataset", path=book, clips_per_signal=10)
    project.set_params("text", encoder=None)
    project.set_params("train", epochs=1, msg_gcn={"width": 0.125})
    project.set_params("robustness", missing_joints=[], speeds=[], window_shares=[])
    files, history = read_files(project.directory), project.run_git("log")
    run_command("aeroact", "upgrade", cwd=project.directory)
    assert read_files(project.directory) == files | read_pipeline_template()
    assert project.run_git("log") == history
    assert sorted(list_executed_stages(project.run_repro())) == list_stages()
    assert "hoist" in project.read_json("data/bundle/bundle.json")["labels"]


def test_upgrade_backs_up_edited_files_and_keeps_trainer(released_project):
    directory, trainer = released_project.directory, "torchrun --standalone --nproc-per-node 4"
    pipeline = (directory / "dvc.yaml").read_text().replace("trainer: python", f"trainer: {trainer}")
    for name, text in {"dvc.yaml": pipeline, "pipeline/train.py": "# edited", "pipeline/own.py": "# added"}.items():
        (directory / name).write_text(text)
    (script := directory / "pipeline/text.py").write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    upgrade_project(directory)
    backups = {str(path): content.decode() for path, content in read_files(directory / "upgrade-backup-1").items()}
    assert backups == {"dvc.yaml": pipeline, "pipeline/train.py": "# edited"}
    assert yaml.safe_load((directory / "dvc.yaml").read_text())["vars"] == [{"trainer": trainer}]
    assert (directory / "pipeline/own.py").read_text() == "# added"

    files = read_files(directory)
    upgrade_project(directory)
    assert read_files(directory) == files
    (directory / "pipeline/train.py").write_text("# edited again")
    upgrade_project(directory)
    assert [x.read_text() for x in sorted(directory.glob("upgrade-backup-*/*/*.py"))] == ["# edited", "# edited again"]


def test_upgrade_rejects_other_dvc_project(tmp_path):
    for name in ("dvc.yaml", "params.yaml"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(AeroactError, match="not an aeroact project"):
        upgrade_project(tmp_path)
    assert set(read_files(tmp_path).values()) == {b"{}"}


def test_template_names_no_internal_module():
    template = b"\n".join(read_pipeline_template().values()).decode()
    assert set(re.findall(r"aeroact[./][\w./]+", template)) == {"aeroact.stages"}


def test_each_stage_depends_on_its_script_and_code_digest():
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
    assert sorted(stages) == list_stages()
    assert stages.pop("ingest")["always_changed"]
    for name, stage in stages.items():
        assert {f"pipeline/{name}.py", f"data/code/{name}.json"} <= set(stage["deps"])
