"""Outside programs and files that some tests need. `.ci/run` installs them; elsewhere those tests may be skipped."""

import os

import pytest


def required(found, what):
    if not found:
        (pytest.fail if os.environ.get("ALL_TEST_TOOLS") else pytest.skip)(f"needs {what}, which .ci/run installs")
    return found
