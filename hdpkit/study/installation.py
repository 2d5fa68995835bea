"""Where the Snakefile and its companions are, in a checkout or inside an installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
ROOT = _PACKAGE / "_pipeline" if (_PACKAGE / "_pipeline").is_dir() else _PACKAGE.parent

SNAKEFILE = ROOT / "Snakefile"
DEFAULT_PROFILE = ROOT / "profiles" / "default"
SLURM_PROFILE = ROOT / "workflow" / "profiles" / "slurm"
EXAMPLES = ROOT / "workflow" / "examples"
