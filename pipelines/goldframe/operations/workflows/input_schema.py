"""Checks cases' inputs against their workflow's JSON Schema."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from goldframe.errors import SourceError, suggest
from goldframe.io import dependencies, files, jsontext
from goldframe.io.paths import RelativePath, StrPath
from goldframe.io.text import shortened
from goldframe.model.findings import Finding, Severity
from goldframe.model.tables import Tables
from goldframe.operations.workflows.project import Project

InputCheck = Callable[[Any], Iterator[tuple[Severity, str]]]


def findings(tables: Tables, input_schema: StrPath | None = None, catalog: str | bool | None = None) -> list[Finding]:
    """Checks each case's input against a JSON Schema.

    The schema is ``input_schema``; else the API's, from the catalog of that name or with True the default one; else
    ``input.schema.json`` beside a folder of workflow cases. Only the first applies to other formats.
    """
    headers = {header.source: header for header in tables.headers if input_schema or header.format == "output"}
    if not headers:
        return []
    from_file = functools.cache(_from_file)
    from_catalog = functools.cache(_from_catalog)

    @functools.cache
    def check_for(source: str, folder: str) -> InputCheck | None:
        if input_schema:
            return from_file(str(input_schema))
        if catalog:
            return from_catalog(_located(folder), None if catalog is True else catalog)
        dependencies.depends_on(beside := _located(folder).parent / "input.schema.json")
        return from_file(str(beside)) if beside.is_file() else None

    found = []
    for source, position, name, file, input in tables.cases["source", "position", "name", "file", "input"].iter_rows():
        if source in headers and (check := check_for(source, (file or source).rpartition("/")[0])):
            location = f"{file}, case {name}" if file else f"{source}, item {position}"
            faults = check(jsontext.decode(input or "null", location))
            found += [Finding(severity, "input-schema", location, fault) for severity, fault in faults]
    return found


def _located(folder: str) -> Path:
    """The absolute path of a folder that the tables name. In a pipeline, names start from the pipeline's folder."""
    step = dependencies.current()
    return Path(os.path.abspath(RelativePath((step and step.base) or os.curdir, folder)))  # noqa: PTH100


def _from_file(path: str) -> InputCheck:
    return _checker(jsontext.decode(files.as_utf8(files.read_bytes(path), path), path), path)


def _from_catalog(datasets: Path, catalog: str | None) -> InputCheck | None:
    dependencies.unrepeatable()
    home = next((folder for folder in datasets.parents if (folder / "src" / "workflows").is_dir()), None)
    entries = Project.at(home if home and (home / ".env").is_file() else None, catalog).catalog_entries
    *_, group, name = "", "", *datasets.parts[:-2]
    homes = {tuple(Path(entry.path or "").parent.parts[-2:]): entry for entry in entries}
    named = {known: entry for entry in entries for known in entry.names}
    if (entry := homes.get((group, name)) or named.get(name) or named.get(f"{group}_{name}")) is None:
        raise SourceError(f"The catalog has no workflow '{name}', whose cases {datasets} holds. {suggest(name, named)}")
    if not entry.input_schema:
        return None
    # Zod drops a key that it does not know, and its schema says of that and of refusing it the same.
    name = f"The catalog's schema of {entry.name}"
    return _checker(_with_defaults_optional(entry.input_schema), name, only_warns=("additionalProperties",))


def _with_defaults_optional(schema: Any) -> Any:
    """The catalog describes an input after Zod has filled in its defaults, and so lists those fields as required."""
    if isinstance(schema, list):
        return list(map(_with_defaults_optional, schema))
    if not isinstance(schema, dict):
        return schema
    fields, required = schema.get("properties"), schema.get("required")
    schema = {
        key: value if key in ("const", "enum") else _with_defaults_optional(value) for key, value in schema.items()
    }
    if isinstance(fields, dict) and isinstance(required, list):
        optional = [name for name, field in fields.items() if isinstance(field, dict) and "default" in field]
        schema["required"] = [name for name in required if name not in optional]
    return schema


def _checker(schema: Any, name: str, only_warns: tuple[str, ...] = ()) -> InputCheck:
    import jsonschema
    import referencing.exceptions

    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise SourceError(f"{name}: a JSON Schema is an object, whose `$schema`, if it has one, is text.")
    dialect: Any = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        dialect.check_schema(schema, format_checker=None)
    except (jsonschema.SchemaError, RecursionError) as error:
        raise SourceError(f"{name}: this is no valid JSON Schema: {getattr(error, 'message', error)}.") from None
    # Given no registry, jsonschema would fetch whatever address a $ref names.
    validator = dialect(schema, registry=referencing.Registry())

    def check(input: Any) -> Iterator[tuple[Severity, str]]:
        try:
            for fault in validator.iter_errors(input):
                severity: Severity = "warning" if fault.validator in only_warns else "error"
                yield severity, f"input{fault.json_path[1:]}: {shortened(fault.message, 300)}."
        except referencing.exceptions.Unresolvable as error:
            raise SourceError(f"{name}: the $ref '{error.ref}' is not in this schema. Copy it into $defs.") from None
        except re.error as error:
            raise SourceError(f"{name}: Python cannot read the pattern {error.pattern!r}: {error.msg}.") from None
        except RecursionError:
            raise SourceError(f"{name}: a $ref leads back to itself without end. Remove it.") from None

    return check
