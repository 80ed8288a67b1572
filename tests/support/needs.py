"""Skips for what a user's machine may lack. Under CI=true, conftest.py turns every skip into a failure."""

import functools
import shutil
import subprocess

import pytest


def needs(*programs):
    missing = [program for program in programs if shutil.which(program) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)} on PATH")


@functools.cache
def sandbox_starts():
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    return shutil.which("bwrap") and subprocess.run(trial, capture_output=True, check=False).returncode == 0


needs_sandbox = pytest.mark.skipif(not sandbox_starts(), reason="needs bubblewrap and user namespaces")
