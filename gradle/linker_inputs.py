"""Writes what the linker needs for Windows or macOS: linker_inputs.py SYSTEM FOLDER."""

import re
import shutil
import sys
from pathlib import Path

import ziglang

JNI_SOURCES = Path(__file__).parent.parent / "native/jni/src"
ZIG_LIBC = Path(ziglang.__file__).parent / "lib/libc"


def exports() -> set[str]:
    text = "".join(path.read_text("utf-8") for path in JNI_SOURCES.rglob("*.rs"))
    return set(re.findall(r"\bfn ((?:Java|JNI)_\w+)", text))


def main(system: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if system == "windows":
        (folder / "exports.def").write_text("\n".join(["EXPORTS", *sorted(exports()), ""]))
    else:
        # On macOS libc and libm are libSystem. Rust names iconv too, but nothing calls it.
        for name in ("System", "c", "m", "iconv"):
            shutil.copyfile(ZIG_LIBC / "darwin/libSystem.tbd", folder / f"lib{name}.tbd")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
