"""Installations of hdpkit. They borrow their dependencies from the environment that runs the tests."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    def install(requirement):
        root = tmp_path_factory.mktemp("my tools")
        venv.create(root, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", vars={"base": root}))
        # A folder named here is searched, but its own .pth files are not, so the checkout stays out of reach.
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        options = [
            "--offline",
            "--no-deps",
            "--no-build-isolation",
            "--no-cache",
            "--python",
            root / "bin/python",
        ]
        subprocess.run([sys.executable, "-m", "uv", "pip", "install", *options, requirement], check=True)
        return root / "bin"

    return install


@pytest.fixture(scope="session")
def installed_wheel(install, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=CHECKOUT, check=True
    )
    return install(next(folder.glob("*.whl")))
