"""The JSON Schema features that structured outputs refuse."""

from .outcomes import RefusedError
from .sample import resolve

_UNSUPPORTED = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "maxItems", "uniqueItems", "contains", "oneOf", "not"),
}
_FORMATS = {
    *("date-time", "time", "date", "duration", "email"),
    *("hostname", "uri", "ipv4", "ipv6", "uuid"),
}


def check_schema(schema, place):
    for node in _walk(schema, schema, place, ()):
        if problem := _problem(node):
            raise RefusedError(f"{place}: {problem}")


def check_openai_strict_schema(schema, place):
    for node in _walk(schema, schema, place, (), recursive=True):
        if node.get("type") != "object":
            continue
        if node.get("additionalProperties") is not False:
            raise RefusedError(f"{place}: 'additionalProperties' is required to be false.")
        if missing := set(node.get("properties", ())) - set(node.get("required", ())):
            raise RefusedError(f"{place}: 'required' must list every key. Missing {min(missing)!r}")


def _walk(node, root, place, references, *, recursive=False):
    yield node
    children = [*node.get("properties", {}).values(), *node.get("anyOf", ())]
    children += node.get("allOf", ())
    if "items" in node:
        children.append(node["items"])
    if reference := node.get("$ref"):
        if not reference.startswith("#"):
            raise RefusedError(f"{place}: External references are not supported")
        if reference not in references:
            children.append(resolve(reference, root))
            references = (*references, reference)
        elif not recursive:
            raise RefusedError(f"{place}: Recursive schemas are not supported")
    for child in children:
        yield from _walk(child, root, place, references, recursive=recursive)


def _problem(node):
    kind = node.get("type")
    if found := _UNSUPPORTED & node.keys():
        return f"For '{kind}' type, property '{min(found)}' is not supported"
    if kind == "object" and node.get("additionalProperties") is not False:
        return "For 'object' type, 'additionalProperties' must be explicitly set to false"
    if node.get("minItems", 0) > 1:
        return "For 'array' type, 'minItems' values other than 0 or 1 are not supported"
    if "format" in node and node["format"] not in _FORMATS:
        return f"For 'string' type, format '{node['format']}' is not supported"
    if "anyOf" in node and node.keys() & {"type", "properties"}:
        return "'anyOf' cannot be combined with 'type' or 'properties'"
    if any(isinstance(value, dict | list) for value in node.get("enum", ())):
        return "Complex types in 'enum' are not supported"
    return None
