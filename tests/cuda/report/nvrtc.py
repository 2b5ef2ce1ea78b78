"""Compiles a kernel that the mock driver listed. Prints the CPU's seconds, then the log.

Usage: nvrtc.py LIBRARY_FOLDER SOURCE CUBIN. It is a process of its own because NVRTC can hang.
"""

import ctypes
import sys
import time
from pathlib import Path


def main(folder: Path, source: Path, cubin: Path) -> int:
    ctypes.CDLL(str(next(folder.glob("libnvrtc-builtins.so.*"))))
    nvrtc = ctypes.CDLL(str(next(folder.glob("libnvrtc.so.*"))))
    program = ctypes.c_void_p()

    def read(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        contents = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, contents)
        return contents.raw

    text = source.read_bytes()
    options = [*text.split(b"\n", 1)[0].split()[1:], b"--ptxas-options=-v", b"-diag-suppress=177"]
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, b"tandem.cu", 0, None, None)
    start = time.process_time()
    array = (ctypes.c_char_p * len(options))(*options)
    status = nvrtc.nvrtcCompileProgram(program, len(options), array)
    print(time.process_time() - start, read("ProgramLog").decode().rstrip("\0"), sep="\n")
    if status == 0:
        cubin.write_bytes(read("CUBIN"))
    return status


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
