"""What both cases need of their machine: daemons, the code, and images that need no registry.

All of this runs under `isolate`, so ports are fixed, and no daemon needs to be stopped.
"""

import compileall
import hashlib
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from dotenv import dotenv_values

from tests.conftest import REPOSITORY

assert socket.gethostname() == "rig", "run this with `make test-cluster`"

FOLDER = Path(os.environ["RIG"])
CODE = FOLDER / "code"
CPU_IMAGE, GPU_IMAGE, PAUSE_IMAGE = (f"rig.invalid/{name}:1" for name in ("cpu", "gpu", "pause"))
LOOPBACK = dotenv_values(REPOSITORY / ".ci/loopback.env")
_USER = 10001
_PATIENCE = 1200
"""Seconds. It only ends a test that would hang, however busy the machine is."""
_BEGAN = time.monotonic()


def say(text):
    print(f"{FOLDER.name} {time.monotonic() - _BEGAN:4.0f} s: {text}", flush=True)


def until(what, look):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + _PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(2)
    return found


def command(*words, given=None, **environment):
    done = subprocess.run(
        words, input=given, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"
    return done.stdout


def succeeds(*words):
    return subprocess.run(words, capture_output=True).returncode == 0


def daemon(name, *words, **environment):
    with (FOLDER / f"{name}.log").open("ab") as log:
        return subprocess.Popen(
            words, env=os.environ | environment, cwd=FOLDER, stdout=log, stderr=log
        )


def install_code():
    """Copy Tradewind, add the toy study, and compile it, which the containers' user cannot."""
    for package in ("src/tradewind", "recipes/tradewind_recipes", "flows/tradewind_flows"):
        shutil.copytree(REPOSITORY / package, CODE / Path(package).name)
    shutil.copytree(Path(__file__).with_name("fanout"), CODE / "tradewind/fanout")
    listing = CODE / "tradewind/studies.py"
    listing.write_text(listing.read_text().replace("STUDIES = [\n", 'STUDIES = [\n"fanout",\n'))
    compileall.compile_dir(CODE, quiet=1)


def mounts():
    """The folders that a container borrows from this machine, as its image holds no Python."""
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    wanted = {Path(p) for p in ("/usr", CODE, sys.prefix, sys.base_prefix, *libraries)}
    return sorted(str(path) for path in wanted if not wanted & set(path.parents))


def write_images():
    """Write a tar file for each image, with the user and the entry point of our Dockerfile."""
    files = {
        "tini": Path(shutil.which("tini-static")).read_bytes(),
        "etc/passwd": f"tradewind:x:{_USER}:{_USER}::/home/tradewind:/bin/sh\n".encode(),
    }
    variables = {name: value for name, value in LOOPBACK.items() if "ACCESS_KEY" not in name} | {
        "PATH": f"{sys.prefix}/bin:/usr/bin",
        "PYTHONPATH": f"{CODE}:/stand-ins",
        "PYTHONUNBUFFERED": "1",
        "NUMBA_CACHE_DIR": "/tmp/numba",
    }
    settings = {
        "Entrypoint": ["/tini", "--"],
        "Env": [f"{name}={value}" for name, value in variables.items()],
        "WorkingDir": "/home/tradewind",
    }
    # The node's GPU is a fiction, so the GPU image's torch only claims to see it.
    torch = b"class cuda:\n    is_available, is_initialized = lambda: True, lambda: False\n"
    busybox = {"busybox": Path(shutil.which("busybox")).read_bytes()}
    return [
        _write_image(CPU_IMAGE, files, settings),
        _write_image(GPU_IMAGE, files | {"stand-ins/torch.py": torch}, settings),
        _write_image(PAUSE_IMAGE, busybox, {"Entrypoint": ["/busybox", "sleep", "inf"]}),
    ]


def _write_image(name, files, settings):
    links = {folder: f"usr/{folder}" for folder in ("bin", "lib", "lib64")}
    layer = _tar(files, links, writable=("tmp", "home/tradewind"))
    configuration = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"User": str(_USER), **settings},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer/layer.tar"]}]
    parts = {
        "layer/layer.tar": layer,
        "config.json": json.dumps(configuration).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    (path := FOLDER / f"{Path(name).name.partition(':')[0]}.tar").write_bytes(_tar(parts))
    return path


def _tar(files, links=None, writable=()):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:

        def add(name, data=b"", **fields):
            entry = tarfile.TarInfo(name)
            for field, value in ({"mode": 0o755, "size": len(data)} | fields).items():
                setattr(entry, field, value)
            archive.addfile(entry, io.BytesIO(data))

        for folder in sorted({str(Path(name).parent) for name in (*files, *writable)} - {"."}):
            add(folder, type=tarfile.DIRTYPE)
        for folder in writable:
            add(folder, type=tarfile.DIRTYPE, uid=_USER)
        for name, target in (links or {}).items():
            add(name, type=tarfile.SYMTYPE, linkname=target)
        for name, data in files.items():
            add(name, data)
    return buffer.getvalue()


def start_containerd():
    """Return the path of its socket."""
    (configuration := FOLDER / "containerd.toml").write_text(
        f"""\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
"""
    )
    daemon("containerd", "containerd", "--config", configuration)
    address = "/run/containerd/containerd.sock"  # /run is private
    until("containerd", lambda: succeeds("ctr", "--address", address, "version"))
    return address
