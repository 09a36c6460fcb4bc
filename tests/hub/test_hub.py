"""The hub's defaults and refusals. benchmarks/classroom.py runs the hub itself, which needs root."""

import subprocess
import sys
from pathlib import Path

import pytest
from traitlets.config import PyFileConfigLoader

HUB = Path(__file__).parents[2] / "hub"


def address():
    return PyFileConfigLoader(str(HUB / "jupyterhub_config.py")).load_config().JupyterHub.bind_url


def test_the_hub_leaves_loopback_only_with_a_certificate():
    assert address().startswith("http://127.0.0.1:")
    Path("tls.crt").touch()
    assert address().startswith("https://")


@pytest.mark.skipif(sys.platform != "linux", reason="the hub is for Linux")
@pytest.mark.parametrize(
    ("name", "cause"),
    [("Ada", "not a name"), ("a:b", "not a name"), ("a" * 33, "not a name"), ("root", "taken")],
)
def test_a_bad_name_is_refused_before_any_account_is_made(name, cause):
    command = [sys.executable, HUB / "add_learners.py", name]
    # With no programs on the path, even a faulty script could change no account.
    done = subprocess.run(command, env={"PATH": str(Path.cwd())}, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
