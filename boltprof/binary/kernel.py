"""Linux kernel images, whose code llvm-bolt patches from the kernel's own tables before it builds CFGs."""

from boltprof.binary.elf import Elf

_KERNEL_START = 0xFFFF_FFFF_8000_0000


def is_kernel(elf: Elf) -> bool:
    """llvm-bolt goes by the load address alone, and takes a kernel of any other machine for an ordinary program."""
    return elf.machine == "x86-64" and any(section.address >= _KERNEL_START for section in elf.sections)
