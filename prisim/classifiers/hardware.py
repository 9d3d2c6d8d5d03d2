"""Getting the most from the device that a network runs on."""

import ctypes
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the hardware computes in. An emulated one is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    has = torch.cpu.get_capabilities()
    return torch.bfloat16 if any(map(has.get, ("avx512_bf16", "amx_bf16", "bf16"))) else None


def autocast(device: torch.device, wanted: bool) -> torch.autocast:
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype, enabled=wanted and dtype is not None)


def keep_freed_memory() -> None:
    """Stop glibc from returning activations to the system, only to fault them in next step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)
