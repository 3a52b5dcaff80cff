"""Lays out a new workspace."""

from pathlib import Path

from judgetrust.storage.disk import Disk
from judgetrust.storage.schemas import MODELS, schema_json, schema_path

# The repository's root is itself a workspace, and holds the one copy of these files.
# pyproject.toml has the wheel carry them too.
STARTER = (
    "rubrics/coding.yaml",
    "rubrics/computer-use.yaml",
    "rubrics/research.yaml",
    "rubrics/support.yaml",
    "judges/claude.yaml",
    ".gitattributes",
    "labels/.gitattributes",
    "judges/.gitattributes",
    "runs/.gitattributes",
    "app.py",
    ".streamlit/config.toml",
)
EXAMPLE = (
    "judges/believer.py",
    "judges/believer.yaml",
    "judges/evidence.py",
    "judges/evidence.yaml",
    "labels/model-labelled.jsonl",
    "runs/example",
    "suites/example",
)


def create_workspace(root: Path, *, example: bool) -> list[str]:
    """Copy in what is missing, and return those files' paths."""
    source = _templates()
    root.mkdir(parents=True, exist_ok=True)
    added = []
    with Disk(root).transaction() as transaction:
        for name in STARTER + (EXAMPLE if example else ()):
            # A folder is kept whole: mixing our run's files into a user's would spoil both.
            if (root / name).exists():
                continue
            for file in (source / name, *sorted((source / name).rglob("*"))):
                if file.is_file() and "__pycache__" not in file.relative_to(source).parts:
                    transaction.write(root / file.relative_to(source), [file.read_bytes()])
            added.append(name)
        for kind in MODELS:
            if not (root / schema_path(kind)).exists():
                transaction.write(root / schema_path(kind), [schema_json(kind)])
                added.append(schema_path(kind))
    for folder in ("suites", "reports"):
        (root / folder).mkdir(exist_ok=True)
    return added


def _templates() -> Path:
    package = Path(__file__).parent.parent
    return package / "templates" if (package / "templates").is_dir() else package.parent.parent
