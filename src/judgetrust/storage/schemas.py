"""JSON Schemas of the YAML files, for editors. They are made from the models that read them."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from judgetrust.records.errors import JudgetrustError, choices, quoted
from judgetrust.records.judge import JudgeSettings
from judgetrust.records.rubric import Rubric
from judgetrust.records.settings import Settings
from judgetrust.records.suite import Suite
from judgetrust.storage.disk import pretty_json
from judgetrust.storage.store import Store

MODELS: dict[str, type[Settings]] = {"rubric": Rubric, "judge": JudgeSettings, "suite": Suite}
_SIGNATURE = "Written by judgetrust schema."


class _ForEditors(GenerateJsonSchema):
    # The draft that editors know without fetching it.
    schema_dialect = "http://json-schema.org/draft-07/schema#"

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        # `id: 7` and `exact: 42` are read as text.
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def get_union_of_schemas(self, schemas: list[JsonSchemaValue]) -> JsonSchemaValue:
        # In "a condition or any value" a mapping is the condition, so its keys are checked.
        return super().get_union_of_schemas([s or {"not": {"type": "object"}} for s in schemas])


def schema_path(kind: str) -> str:
    return f"schemas/{kind}.schema.json"


def schema_json(kind: str) -> bytes:
    if kind not in MODELS:
        known = choices(kind, MODELS, "schemas")
        raise JudgetrustError(f"There is no schema {quoted(kind)}. {known}")
    schema = MODELS[kind].model_json_schema(
        schema_generator=_ForEditors, ref_template="#/definitions/{model}"
    )
    definitions = schema.pop("$defs")
    head = {"$schema": _ForEditors.schema_dialect, "$comment": _SIGNATURE}
    return pretty_json(head | schema | {"title": f"judgetrust {kind}", "definitions": definitions})


def save_schemas(store: Store) -> list[str]:
    """Bring a workspace's schemas up to date, and return their paths."""
    for path in (store.root / schema_path(kind) for kind in MODELS):
        if path.exists() and _SIGNATURE.encode() not in path.read_bytes():
            raise JudgetrustError(f"{path}: judgetrust did not write this file. Move it away.")
    for kind in MODELS:
        store.disk.replace(store.root / schema_path(kind), schema_json(kind))
    return [schema_path(kind) for kind in MODELS]
