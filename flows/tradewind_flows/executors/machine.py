"""The cores, memory and GPUs that this process may use, within its affinity and its cgroups."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
"""In cgroup v2 and v1: the limit, the use, and the prefix of the entries of `memory.stat`."""
_MARGIN, _LARGEST_MARGIN = 0.1, 4e9
"""The share of each memory limit that is left alone, and its most in bytes."""


def cores() -> int:
    """Return the cores that the CPU affinity and the cgroups' quotas allow."""
    linux = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if linux else os.cpu_count() or 1]
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # the other version's files, or "max"
                quota, period = (int(n) for f in files for n in (group / f).read_text().split())
                limits += [math.ceil(quota / period)] if quota > 0 else []
    return min(limits)


def free_memory() -> float:
    """Return the bytes that can still be taken, less a margin. Below zero, memory is short."""
    machine = psutil.virtual_memory()
    limits = [(machine.total, machine.available)]
    for group in _groups("memory"):
        for limit_file, use_file, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                if (limit := int((group / limit_file).read_text())) < machine.total:
                    stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                    # The kernel drops cached files before it runs out.
                    cache = sum(int(stat[f"{prefix}{age}_file"]) for age in ("active", "inactive"))
                    limits.append((limit, limit - int((group / use_file).read_text()) + cache))
    return min(free - min(_MARGIN * total, _LARGEST_MARGIN) for total, free in limits)


def gpus() -> list[str]:
    """Return the name of each GPU that torch can use, as `CUDA_VISIBLE_DEVICES` takes it."""
    import torch

    numbers = range(torch.cuda.device_count())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [visible.split(",")[n].strip() if visible else str(n) for n in numbers]


def _groups(controller: str) -> Iterator[Path]:
    """This process's cgroup and all above it, since the limit of each of them holds."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (_CGROUPS / controllers / each for each in (group, *group.parents))
