"""`hdpkit init`: a kind's example, to edit into one's own study."""

import re
from pathlib import Path

from hdpkit.errors import InputError
from hdpkit.study.installation import EXAMPLES
from hdpkit.study.kinds import KINDS

PREFIX = "workflow/examples/"


def write_starter(kind: str, folder: Path) -> list[Path]:
    """Write the config, first in the list returned, with its data and their credits. Overwrites nothing."""
    if kind not in KINDS:
        raise InputError(f'"{kind}" is not a kind of study. Choose one of {", ".join(KINDS)}.')
    config = (EXAMPLES / f"{kind}.yaml").read_text(encoding="utf-8")
    names = [*re.findall(PREFIX + r"([\w./-]*\w)", config), f"{kind}-credits.md"]
    config = re.sub(r"^results: \S+", "results: results", config.replace(PREFIX, ""), flags=re.MULTILINE)
    files = {folder / f"{kind}.yaml": config.encode()}
    files |= {folder / name: (EXAMPLES / name).read_bytes() for name in names if (EXAMPLES / name).is_file()}
    taken = [str(path) for path, content in files.items() if path.exists() and path.read_bytes() != content]
    if taken:
        raise InputError(f"Nothing was written, so as to keep your {', '.join(taken)}. Use another folder.")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return list(files)
