"""In CI, a test that lacks an optional module fails. Elsewhere it is skipped."""

import os
from importlib import import_module

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_configure():
    if os.environ.get("CI"):
        pytest.importorskip = lambda name, *_, **__: import_module(name)
