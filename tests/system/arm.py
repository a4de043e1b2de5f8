"""Debian's arm64 Python with voiced's real wheels, to be run under qemu."""

import os
import shutil
import subprocess
import sys

from tests.system.box import CACHE, ROOT, dependencies
from voiced.models import store, voices

CPUINFO = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""


def make_sysroot(folder):
    """Debian's arm64 Python, fetched with an apt state of its own and unpacked."""
    root = folder / "root"
    for name in ("lists/partial", "archives/partial", "root/proc"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    # Both engines crash unless this describes every core that /sys lists as an ARM.
    (root / "proc/cpuinfo").write_text("".join(map(CPUINFO.format, range(os.cpu_count()))))
    options = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::State": folder,
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder,
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in options.items())]
    subprocess.run([*apt, "update"], check=False)  # a third party's list may lack arm64
    packages = ["--download-only", "--no-install-recommends", "python3", "libstdc++6"]
    subprocess.run([*apt, "install", *packages], check=True)
    for package in folder.glob("archives/*.deb"):
        subprocess.run(["dpkg", "-x", package, root], check=True)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    return root


def prepare(home):
    """Returns qemu's arguments for that Python, and its environment."""
    shutil.rmtree(CACHE / "arm64", ignore_errors=True)
    root = make_sysroot(CACHE / "arm64")
    python = (root / "usr/bin/python3").resolve()
    platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 37)]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", root / "site", "--no-compile",
         "--only-binary=:all:", "--platform=manylinux2014_aarch64", *platforms,
         "--python-version", python.name.removeprefix("python"),
         "-c", ROOT / "constraints.txt", *dependencies()],
        check=True,
    )  # fmt: skip
    (models := home / "voiced/models").mkdir(parents=True)
    for name in store.manifest():
        shutil.copy(store.stock(name), models)
    for path in voices.install(voices.DEFAULT):
        shutil.copy(path, models)
    env = {"PYTHONPATH": f"{ROOT}:{root}/site", "XDG_DATA_HOME": str(home), "HOME": str(home)}
    env |= {"PYTHONHOME": f"{root}/usr", "PYTHONDONTWRITEBYTECODE": "1"}
    return ["-cpu", "cortex-a72", "-L", root, python], env
