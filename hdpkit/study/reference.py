"""Writes docs/configuration.md from the settings: python -m hdpkit.study.reference > docs/configuration.md"""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from hdpkit.figures.settings import Look
from hdpkit.settings import Questions, Sampling, Settings
from hdpkit.study.kinds import KINDS, groups
from hdpkit.study.settings import Common, Config
from hdpkit.tables.settings import TableSource

PREFACE = """\
# Configuration

A config is a YAML file of named studies. `kind` and `data` are enough for an ordinary file. An unknown key
is an error that suggests the nearest one. Paths are relative to the working folder.

```yaml
results: results
seed: 1
studies:
  citrus:
    kind: species
    data: citrus.csv
    additional: [200, 600, 2000]
```

A dotted key below is nested: `fixed.discount` is written `fixed: {discount: 0.5}`. `[]` marks a list.
This page is written by `python -m hdpkit.study.reference > docs/configuration.md`."""
HEADINGS = {
    "ingest": "Input. A change reruns the whole study.",
    "fit": "Model. A change refits.",
    "predict": "Questions. A change remakes the tables and figures, and refits nothing.",
}
BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def _nested(annotation: Any, path: str) -> Iterator[tuple[str, type[Settings]]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield path, annotation
    suffixes: dict[Any, str] = {dict: ".NAME", list: "[]"}
    for part in get_args(annotation):
        yield from _nested(part, path + suffixes.get(get_origin(annotation), ""))


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, Settings | dict) or value in (None, "", []):
        return ""
    return "`" + json.dumps(to_jsonable_python(value)).replace('"', "") + "`"


def _meaning(field: FieldInfo) -> str:
    words = [field.description or ""]
    for annotation in (field.annotation, *get_args(field.annotation)):
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        if any(isinstance(choice, str) and choice not in words[0] for choice in choices):
            words.append("Choices: " + ", ".join(f"`{choice}`" for choice in choices) + ".")
    bounds = [
        f"{phrase} {getattr(bound, name):,.10g}"
        for bound in field.metadata
        for name, phrase in BOUNDS.items()
        if hasattr(bound, name)
    ]
    if bounds:
        words.append(" and ".join(bounds).capitalize() + ".")
    return " ".join(words).replace("|", r"\|")


def _rows(group: type[Settings], prefix: str, seen: dict[type[Settings], str]) -> Iterator[str]:
    for name, field in group.model_fields.items():
        nested = list(_nested(field.annotation, prefix + name))
        same = "".join(f" Its keys are those of `{seen[part]}`." for _, part in nested if part in seen)
        yield f"| `{prefix}{name}` | {_default(field)} | {_meaning(field)}{same} |"
        for path, part in nested:
            if part not in seen:
                seen[part] = path
                yield from _rows(part, f"{path}.", seen)


def _table(group: type[Settings], *described: type[Settings]) -> str:
    """The keys of `group`, less those that it takes unchanged from one of `described`."""
    shared = {row for base in described for row in _rows(base, "", {})}
    rows = [row for row in _rows(group, "", {}) if row not in shared]
    return "\n".join(["| Key | Default | Meaning |", "| --- | --- | --- |", *rows])


def reference() -> str:
    parts = [PREFACE]
    for title, note, table in (
        ("Top level", "", _table(Config, Sampling, Questions)),
        ("Every study", "", _table(Common)),
        ("Sampling", "At the top level, or in any study that has data.", _table(Sampling)),
        ("Intervals", "At the top level, or in any study.", _table(Questions)),
        ("Figures", "Under `figures`. A change redraws, and refits nothing.", _table(Look)),
        ("Reading a table", "In any study that has data; see [Input](input.md).", _table(TableSource)),
    ):
        parts += [f"## {title}", note, table]
    for kind in KINDS:
        parts.append(f"## `kind: {kind}`")
        for stage, group in groups(kind).items():
            parts += [HEADINGS[stage], _table(group, Sampling, Questions, TableSource)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
