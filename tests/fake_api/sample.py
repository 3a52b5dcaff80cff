"""The default answer: the simplest value that fits a schema."""

_SCALARS = {"string": "Filled in by the fake server.", "integer": 1, "number": 1, "boolean": True}


def filled(request, **fields):
    """An object that fits the request's schema, with a verdict of yes unless `fields` differ."""
    schema = request.schema
    value = _sample(schema, schema) if schema else {"verdict": "yes"}
    return value | fields if fields else value


def resolve(reference, root):
    for part in reference.split("/")[1:]:
        root = root[part]
    return root


def _sample(schema, root, name=None):
    if "$ref" in schema:
        return _sample(resolve(schema["$ref"], root), root, name)
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _sample(options[0], root, name)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return "yes" if "yes" in schema["enum"] else schema["enum"][0]
    kind = schema.get("type", "string")
    if isinstance(kind, list):
        kind = kind[0]
    if kind == "object":
        return {key: _sample(part, root, key) for key, part in schema.get("properties", {}).items()}
    if kind == "array":
        return [_sample(schema.get("items", {}), root) for _ in range(schema.get("minItems", 0))]
    return "yes" if (name, kind) == ("verdict", "string") else _SCALARS.get(kind)
