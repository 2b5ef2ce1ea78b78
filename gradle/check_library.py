"""Fails unless a native library suits its platform: check_library.py PLATFORM FILE GLIBC.

It must be for that processor, export exactly this checkout's JNI functions, and need nothing that a
bare system lacks. GLIBC is the oldest glibc that must load it.
"""

import re
import sys
from collections.abc import Iterator

import lief
from lief import ELF, PE, MachO
from linker_inputs import ZIG_LIBC, exports

SYSTEM_FILES = {
    "glibc": r"(lib(c|m|dl|pthread|rt|util)|ld-linux-.*)\.so\.\d",
    "musl": r"libc\.so",
    "macos": r"/usr/lib/lib(System\.B|iconv\.2)\.dylib",
    "windows": r"(?i)(api-ms-.*|advapi32|kernel32|ntdll|bcryptprimitives|userenv|ws2_32)\.dll",
}
FORMATS = {"linux": ELF.Binary, "macos": MachO.Binary, "windows": PE.Binary}
PROCESSORS = {
    "x86_64": lief.Header.ARCHITECTURES.X86_64,
    "aarch64": lief.Header.ARCHITECTURES.ARM64,
}


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def required(library: ELF.Binary) -> list[ELF.Symbol]:
    """The linker lets a function that the C library lacks through, so each must be looked up."""
    symbols = library.dynamic_symbols
    return [s for s in symbols if s.shndx == 0 and s.binding == ELF.Symbol.BINDING.GLOBAL]


def glibc_problems(library: ELF.Binary, oldest: str) -> Iterator[str]:
    for needs in library.symbols_version_requirement:
        for need in needs.get_auxiliary_symbols():
            match = re.fullmatch(r"GLIBC_([\d.]+)", need.name)
            if not match or numbers(match[1]) > numbers(oldest):
                yield f"needs the symbol version {need.name}"
    for symbol in required(library):
        if not (symbol.has_version and symbol.symbol_version.has_auxiliary_version):
            yield f"needs {symbol.name}, which glibc {oldest} lacks"


def musl_problems(library: ELF.Binary) -> Iterator[str]:
    known = set(re.findall(r"(?m)^\.type (\w+)", (ZIG_LIBC / "musl/libc.S").read_text()))
    for symbol in required(library):
        if symbol.name not in known:
            yield f"needs {symbol.name}, which musl lacks"


def export_problems(library: lief.Binary) -> Iterator[str]:
    wanted = exports()
    # Mach-O puts an underscore before each name.
    found = {function.name.removeprefix("_") for function in library.exported_functions}
    yield from (f"does not export {name}" for name in sorted(wanted - found))
    if others := found - wanted:
        yield f"exports {len(others)} functions that it should not, such as {min(others)}"


def problems(platform: str, library: lief.Binary | None, glibc: str) -> Iterator[str]:
    system, processor, *variant = platform.split("-")
    if not isinstance(library, FORMATS[system]):
        yield f"is no library for {system}"
        return
    if library.abstract.header.architecture != PROCESSORS[processor]:
        yield f"is not for {processor}"
    if system == "linux":
        system = "musl" if variant else "glibc"
    for name in library.abstract.libraries:
        own = system == "macos" and name.endswith("libtandem.dylib")
        if not own and not re.fullmatch(SYSTEM_FILES[system], name):
            yield f"needs {name}, which is no part of {system}"
    yield from export_problems(library)
    if system == "glibc":
        yield from glibc_problems(library, glibc)
    elif system == "musl":
        yield from musl_problems(library)
    elif platform == "macos-aarch64" and not library.has_code_signature:
        yield "has no signature, without which macOS loads no code for aarch64"


def main(platform: str, path: str, glibc: str) -> None:
    found = list(problems(platform, lief.parse(path), glibc))
    if found:
        sys.exit("\n  ".join([f"As the library for {platform}, {path}", *found]))


if __name__ == "__main__":
    main(*sys.argv[1:])
