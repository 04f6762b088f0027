"""Generates the package `rungs.schema` from `registry/schemas`. Run `ruff format` afterwards."""

import json
import keyword
import re
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

SCHEMA_DIRECTORY = Path(__file__).parents[2] / "registry/schemas"
OUTPUT_DIRECTORY = Path(__file__).parent / "python/rungs/schema"
# The prefix of each role's packet kinds, by module.
ROLE_PREFIXES = {
    "clic": "clic",
    "composer": "relic-schema",
    "dial_url": "dial-url",
    "monitor": "monitor",
    "optic": "optic",
    "relic": "relic",
}
# The kinds of the request and the evidence of each role of `extend`, by module.
EXTEND_MESSAGES = {
    "decisions": [],
    "gate": ["gate-request", "gate-evidence"],
    "memory": ["memory-request", "rollouts"],
    "planner": [],
    "probes": [],
}
SCALAR_TYPES = {
    "boolean": "bool",
    "integer": "int",
    "null": "None",
    "number": "float",
    "string": "str",
}


def read_schema(kind: str) -> Schema:
    """Reads the latest version of the schema of `kind`."""
    schemas = [json.loads(path.read_text()) for path in SCHEMA_DIRECTORY.glob(f"{kind}.v*.json")]
    latest: Schema = max(schemas, key=lambda schema: schema["properties"]["version"]["const"])
    return latest


def format_docstring(schema: Schema) -> str:
    """Formats the description in `schema`, if it has one, as lines of a class body."""
    if "description" not in schema:
        return ""
    lines = textwrap.wrap(f'"""{schema["description"]}"""', 92)
    return "".join(f"    {line}\n" for line in lines)


class ModuleWriter:
    """Collects the definitions of one module, each after those that it refers to."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.footer = ""
        self.schemas: dict[str, Schema] = {}
        self.definitions: dict[str, str] = {}
        self.imported_names: list[str] = []

    def add_property(self, kind: str, key: str) -> str:
        """Defines the type of the property `key` of a packet of `kind`, and returns its name."""
        schema = read_schema(kind)
        self.schemas = schema["$defs"]
        return self.format_type(schema["properties"][key], "")

    def format_type(self, schema: Schema | bool, name: str) -> str:
        """Returns the annotation for `schema`, and defines an object in it as the class `name`."""
        if isinstance(schema, bool):
            return "object"
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if name not in self.definitions:
                annotation = self.format_type(self.schemas[name], name)
                self.definitions.setdefault(name, f"{name}: TypeAlias = {annotation}\n")
            return name
        if "const" in schema or "enum" in schema:
            values = schema.get("enum") or [schema["const"]]
            return f"Literal[{', '.join(map(json.dumps, values))}]"
        if variants := schema.get("oneOf") or schema.get("anyOf"):
            if all("const" in variant for variant in variants):
                return self.format_type({"enum": [variant["const"] for variant in variants]}, name)
            return " | ".join(self.format_type(v, format_tag(v) + name) for v in variants)
        if isinstance(schema["type"], list):
            return " | ".join(self.format_type(schema | {"type": t}, name) for t in schema["type"])
        if schema["type"] == "array":
            items = schema.get("prefixItems") or [schema["items"]]
            return f"list[{' | '.join(dict.fromkeys(self.format_type(i, name) for i in items))}]"
        if schema["type"] != "object":
            return SCALAR_TYPES[schema["type"]]
        if "properties" not in schema and schema["additionalProperties"] is not False:
            return f"dict[str, {self.format_type(schema['additionalProperties'], name)}]"
        self.define_class(schema, name)
        return name

    def define_class(self, schema: Schema, name: str) -> None:
        if any(map(keyword.iskeyword, schema.get("properties", {}))):
            self.define_functional_class(schema, name)
            return
        text = f"class {name}(TypedDict):\n{format_docstring(schema)}\n"
        for key, field in schema.get("properties", {}).items():
            text += f"    {key}: {self.format_field(schema, name, key)}\n"
            text += format_docstring(field)
        self.definitions[name] = text

    def define_functional_class(self, schema: Schema, name: str) -> None:
        """Defines a class that has a keyword as a key, which the class syntax cannot express."""
        fields = (
            f'"{key}": {self.format_field(schema, name, key)}' for key in schema["properties"]
        )
        self.definitions[name] = f'{name} = TypedDict("{name}", {{{", ".join(fields)}}})\n'

    def format_field(self, schema: Schema, name: str, key: str) -> str:
        """Returns the annotation of the property `key` of the class `name`."""
        annotation = self.format_type(schema["properties"][key], name + to_camel_case(key))
        return annotation if key in schema.get("required", []) else f"NotRequired[{annotation}]"

    def expand_definition(self, name: str) -> str:
        """Returns the definition of `name`, followed by those that it refers to, recursively."""
        code = re.sub(r'(?s)""".*?"""|".*?"', "", self.definitions[name])
        references = [word for word in re.findall(r"\w+", code) if word in self.definitions]
        expansions = (self.expand_definition(other) for other in references if other != name)
        return self.definitions[name] + "".join(expansions)

    def format_module(self) -> str:
        body = "\n\n".join([*self.definitions.values(), self.footer])
        names = ["Literal", "NotRequired", "TypeAlias", "TypedDict"]
        imports = "from collections.abc import Generator\n" if "Generator" in self.footer else ""
        imports += f"from typing import {', '.join(name for name in names if name in body)}\n\n"
        for name in sorted(self.imported_names, key=str.lower):
            imports += f"from rungs.schema._common import {name} as {name}\n"
        docstring = f'"""{self.title} Generated by `generate_schema.py`: do not edit."""'
        return f"{docstring}\n\n{imports}\n{body}"


def to_camel_case(text: str) -> str:
    return "".join(word.capitalize() for word in re.split("[-_]", text))


def format_tag(variant: Schema) -> str:
    """Returns the class name prefix of a union's `variant`: its tag, or else its first key."""
    properties = variant.get("properties", {})
    tags = [field["const"] for field in properties.values() if "const" in field]
    return to_camel_case(next(iter([*tags, *properties]), ""))


def build_role_module(title: str, kinds: list[str]) -> ModuleWriter:
    """Builds the module of a role, whose `kinds` are its task, any messages, and its verdict."""
    writer = ModuleWriter(title)
    _, *messages, verdict = (writer.add_property(kind, "body") for kind in kinds)
    writer.add_property(kinds[-1], "uncertainty")
    writer.footer = f"Conclusion: TypeAlias = tuple[{verdict}, Uncertainty]\n"
    if messages:
        arguments = ", ".join(messages)
        writer.footer += f"Conversation: TypeAlias = Generator[{arguments}, Conclusion]\n"
    return writer


def extract_common_module(writers: list[ModuleWriter]) -> ModuleWriter:
    """Moves each type that is identical in several of `writers` to a module that they import."""
    common = ModuleWriter("The types of several roles.")
    expansions = [{name: w.expand_definition(name) for name in w.definitions} for w in writers]
    counts = Counter(text for expansion in expansions for text in expansion.values())
    common_expansions: dict[str, str] = {}
    for writer, expansion in zip(writers, expansions, strict=True):
        for name, text in expansion.items():
            if counts[text] > 1:
                if common_expansions.setdefault(name, text) != text:
                    raise ValueError(f"two different shared types are named `{name}`")
                common.definitions[name] = writer.definitions.pop(name)
                writer.imported_names.append(name)
    return common


def generate_modules() -> dict[str, str]:
    """Returns the source of each module, by file name."""
    writers = {}
    for module, prefix in ROLE_PREFIXES.items():
        kinds = [f"{prefix}.{suffix}" for suffix in ["task", "request", "evidence", "verdict"]]
        writers[module] = build_role_module(f"The `{prefix}` packets.", kinds)
    for module, messages in EXTEND_MESSAGES.items():
        kinds = [f"extend.{name}" for name in [f"{module}-task", *messages, f"{module}-verdict"]]
        writers[module] = build_role_module(f"The `extend.{module}` packets.", kinds)
    writers["world"] = ModuleWriter("A world's ground truth.")
    writers["world"].add_property("evaluator.regime-truth", "body")
    writers["_common"] = extract_common_module(list(writers.values()))
    return {f"{module}.py": writer.format_module() for module, writer in writers.items()}


if __name__ == "__main__":
    for file_name, source in generate_modules().items():
        (OUTPUT_DIRECTORY / file_name).write_text(source)
