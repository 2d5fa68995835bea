"""Run every area's benchmark: python -m tests.benchmarks DATA_FOLDER [AREA[.SECTION] ...]

Each section has a process of its own, so that none inherits another's imports or memory. The section
pipeline.cold_and_warm times every kind with an empty cache of compiled code, and again with a full one.
PEER_PYTHON and PEER_RSCRIPT name the interpreters that have the peers.
"""

import os
import platform
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path


def sections():
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        # The other files are scripts for the peers, which this interpreter may be unable to import.
        if "\nSECTIONS" in path.read_text(encoding="utf-8"):
            yield from ((path.stem, name) for name in import_module(f"tests.benchmarks.{path.stem}").SECTIONS)


def main(data_folder, *wanted):
    known = list(sections())
    names = sorted({name for area, section in known for name in (area, f"{area}.{section}")})
    if unknown := set(wanted) - set(names):
        sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(names)}.")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = []
    for area, section in known:
        if not wanted or {area, f"{area}.{section}"} & set(wanted):
            print(f"\n## {area}.{section}", flush=True)
            began = time.perf_counter()
            if subprocess.run(
                [sys.executable, "-m", f"tests.benchmarks.{area}", data_folder, section]
            ).returncode:
                failed.append(f"{area}.{section}")
            print(f"\n({time.perf_counter() - began:.0f} s)", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 and Path(sys.argv[1]).is_dir() else sys.exit(__doc__)
