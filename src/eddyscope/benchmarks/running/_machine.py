"""The computer that a run is timed on."""

import ctypes
import platform
from pathlib import Path

import torch

from eddyscope.jobs._cluster import core_count

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # glibc's names for two settings of its allocator


def dedicate(*, all_cores: bool) -> None:
    """Set up a process that does nothing but runs.

    Memory that is handed back after each step has to be faulted in again, and numbers below the
    normal range are slow. Either can take longer than a small model's arithmetic.
    """
    if all_cores:
        torch.set_num_threads(core_count())
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        allocator = ctypes.CDLL(None)
        allocator.mallopt(_MMAP_MAX, 0)
        allocator.mallopt(_TRIM_THRESHOLD, 2**30)


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = torch.get_num_threads()
    return f"{processor()}, {threads} thread{'s' * (threads > 1)}"


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    cpu_info = {
        key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)
    }
    name = cpu_info.get("model name") or platform.processor() or platform.machine()
    if {"cpu family", "model"} <= cpu_info.keys():  # a virtual machine has one name for generations
        name += f" (family {cpu_info['cpu family']}, model {cpu_info['model']})"
    return name
