"""Fresh environments, filled from what uv has in its cache, so that no test needs the network."""

import os
import subprocess
import sys

from uv import find_uv_bin

from graphtutor import course
from support.needs import need

ROOT = course.NOTEBOOKS.parent


def fresh_python(folder, *install):
    """Run `pip install` with these arguments in a new environment, at the pins; return its Python."""
    subprocess.run([find_uv_bin(), "venv", "--quiet", "--python", sys.executable, folder], check=True)
    pins = (ROOT / "requirements-dev.txt").as_uri()
    options = ["--offline", "--python", folder, "--constraint", pins, "--build-constraint", pins]
    done = subprocess.run(
        [find_uv_bin(), "pip", "install", *options, *install], capture_output=True, encoding="utf-8"
    )
    need(done.returncode == 0, f"uv's cache lacks what {install} needs: {done.stderr}")
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
