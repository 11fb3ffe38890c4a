"""Tools' schemas in the part of JSON Schema that model providers and their SDKs take."""

from mcp import types

from stepsign.core.hashing import Json

# Gemini's schema has these. The server checks every call in full, whatever is listed.
_KEYWORDS = {
    *("type", "title", "description", "default", "enum", "anyOf", "properties", "required"),
    *("items", "minItems", "maxItems", "minLength", "maxLength", "pattern", "minimum", "maximum"),
}


def portable(tool: types.Tool) -> types.Tool:
    return tool.model_copy(update={"input_schema": _portable(tool.input_schema)})


def _portable(schema: Json) -> Json:
    kept = {key: value for key, value in schema.items() if key in _KEYWORDS}
    hints = [f"Such as {example}." for example in schema.get("examples", ())[:1]]
    choices = [schema["const"]] if "const" in schema else kept.pop("enum", [])
    if all(isinstance(choice, str) and choice for choice in choices):
        kept |= {"enum": choices} if choices else {}
    else:  # Gemini's choices are words
        hints.append(f"One of: {', '.join(map(repr, choices))}.")
    if hints:
        kept["description"] = " ".join([kept.get("description", ""), *hints]).strip()
    if "properties" in kept:
        kept["properties"] = {name: _portable(each) for name, each in kept["properties"].items()}
    if "anyOf" in kept:
        kept["anyOf"] = [_portable(each) for each in kept["anyOf"]]
    if kept.get("type") == "array":
        kept["items"] = _portable(kept.get("items", {}))
    if isinstance(values := schema.get("additionalProperties"), dict):  # google-genai takes no bool
        kept["additionalProperties"] = _portable(values)
    return kept
