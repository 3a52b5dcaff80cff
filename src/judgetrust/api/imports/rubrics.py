"""Starts a rubric from the criteria in another tool's logs."""

from collections.abc import Sequence

from judgetrust.formats.criteria import criteria_in, rubric_yaml
from judgetrust.formats.imported import StartedRubric
from judgetrust.formats.sources import read_sources
from judgetrust.formats.tables import TableSource
from judgetrust.judging.judges import describe_dimension
from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.storage.names import file_stem
from judgetrust.storage.store import Store


def start_rubric(store: Store, name: str, sources: Sequence[TableSource]) -> StartedRubric:
    if file_stem(name) != name:
        raise JudgetrustError(
            f"{quoted(name)} cannot be a rubric's name, which is also its file's. Use letters, "
            "digits and hyphens."
        )
    dimensions = criteria_in(read_sources(sources))
    content = rubric_yaml(dimensions)
    with store.disk.locked():
        path = store.rubric_paths().get(name, store.root / "rubrics" / f"{name}.yaml")
        if path.exists() and path.read_bytes() != content:
            raise JudgetrustError(f"{path} exists, and is left as it is. Choose another --name.")
        for key in dimensions:
            if (other := describe_dimension(store, key)) and other.passes_on == "no":
                raise JudgetrustError(
                    f"A rubric here already has a dimension {quoted(key)}, on which no is the good "
                    "answer. Rename that one: a name means one thing in a workspace."
                )
        store.disk.replace(path, content)
    return StartedRubric(
        name=name,
        path=path.relative_to(store.root).as_posix(),
        questions={key: dimension.question for key, dimension in dimensions.items()},
    )
