"""Programs that some tests need and a user may lack."""

import os
import shutil

import pytest


def program(name):
    """Its path. Without it the test skips, except in CI."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("INVSTORE_CI") else pytest.skip)(f"{name} is missing")
