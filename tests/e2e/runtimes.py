#!/usr/bin/python3
"""The runtimes that Debian does not have, from conda-forge. As a program, it fetches all of them."""

import fcntl
import pathlib
import shutil
import subprocess

import pytest

FOLDER = pathlib.Path(__file__).resolve().parents[2] / "build/runtimes"
DEBIAN = "debian"
PYTHONS = [f"python=3.{minor}" for minor in range(9, 16)] + ["python-freethreading=3.14"]
NODES = [f"nodejs={major}" for major in (18, 20, 22, 24)]
JDK = "openjdk=21"
GO = "go-nocgo=1.26"
OLD_PYTHON = "python=3.8"
KUBERNETES = "kubernetes-server=1.34"
ETCD = "etcd"


def fetch(package):
    """The folder of its programs; None if it cannot be had."""
    prefix = FOLDER / package.replace("=", "-")
    FOLDER.mkdir(parents=True, exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "whole").exists() and shutil.which("micromamba"):
            command = ["micromamba", "create", "-q", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge"]
            shutil.rmtree(prefix, ignore_errors=True)
            if subprocess.run([*command, package], stdout=subprocess.DEVNULL).returncode == 0:
                (prefix / "whole").touch()
    return prefix / "bin" if (prefix / "whole").exists() else None


def program(package, name):
    """For a test, which is skipped if the program cannot be had."""
    folder = pathlib.Path("/usr/bin") if package == DEBIAN else fetch(package)
    if not folder or not (folder / name).exists():
        pytest.skip(f"there is no {name} of {package}; install it, or micromamba for those of conda-forge")
    return folder / name


if __name__ == "__main__":
    for wanted in *PYTHONS, *NODES, JDK, GO, OLD_PYTHON, KUBERNETES, ETCD:
        if not fetch(wanted):
            print(f"{wanted} cannot be had, so its tests will skip")
