"""A rubric file from the criteria in another tool's logs."""

from collections.abc import Iterable, Mapping
from io import StringIO

from ruamel.yaml import YAML

from judgetrust.formats.logs import Reading
from judgetrust.records.errors import JudgetrustError, listed
from judgetrust.records.rubric import Dimension


def criteria_in(readings: Iterable[Reading]) -> dict[str, Dimension]:
    found: dict[str, Dimension] = {}
    sources = []
    for reading in readings:
        found = dict(reading.criteria) | found
        sources += [reading.source] if reading.source else []
    if not found:
        raise JudgetrustError(
            f"{listed(sources, 3)}: it does not say what its judge was asked. promptfoo's output "
            "and the logs of Inspect's own scorers do. Copy a file in rubrics/ and write the "
            "questions there."
        )
    return found


def rubric_yaml(dimensions: Mapping[str, Dimension]) -> bytes:
    yaml, text = YAML(), StringIO()
    yaml.width = 100
    asked = {name: each.model_dump(exclude_defaults=True) for name, each in dimensions.items()}
    yaml.dump({"dimensions": asked}, text)
    advice = (
        "# Started from another tool's criteria. Keep the names, which its verdicts share.\n"
        "# Make each question one that can be answered yes or no, and add yes_when and no_when.\n"
    )
    return (advice + text.getvalue()).encode("utf-8")
