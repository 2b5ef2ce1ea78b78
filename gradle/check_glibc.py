"""Fails unless a shared library needs nothing but a given glibc: check_glibc.py VERSION FILE."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

GLIBC_FILES = re.compile(r"(lib(c|m|dl|pthread|rt|util)|ld-linux-.*)\.so\.\d")


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def problems(library: ELFFile, oldest: str) -> Iterator[str]:
    for tag in library.get_section_by_name(".dynamic").iter_tags("DT_NEEDED"):
        if not GLIBC_FILES.fullmatch(tag.needed):
            yield f"{tag.needed}, which is no part of glibc"

    versions: dict[int, str] = {}
    for _, needs in library.get_section_by_name(".gnu.version_r").iter_versions():
        for need in needs:
            versions[need["vna_other"]] = need.name
            match = re.fullmatch(r"GLIBC_([\d.]+)", need.name)
            if not match or numbers(match[1]) > numbers(oldest):
                yield f"the symbol version {need.name}"

    # The linker lets a function that this glibc lacks through, without a version.
    indices = library.get_section_by_name(".gnu.version")
    for i, symbol in enumerate(library.get_section_by_name(".dynsym").iter_symbols()):
        required = symbol["st_shndx"] == "SHN_UNDEF" and symbol["st_info"]["bind"] == "STB_GLOBAL"
        if required and indices.get_symbol(i)["ndx"] not in versions:
            yield f"{symbol.name}, which glibc {oldest} lacks"


def main(oldest: str, path: str) -> None:
    with Path(path).open("rb") as stream:
        found = list(problems(ELFFile(stream), oldest))
    if found:
        sys.exit("\n  ".join([f"{path} needs:", *found]))


if __name__ == "__main__":
    main(*sys.argv[1:])
