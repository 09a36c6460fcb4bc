"""Skip a test that needs a program which this machine lacks. CI has them all, so there it fails."""

import os

import pytest


def need(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
