"""The names that the native library exports. `jni_exports.py FILE` writes a DLL's .def file."""

import re
import sys
from pathlib import Path

SOURCES = Path(__file__).parent.parent / "native/jni/src"


def names() -> set[str]:
    text = "".join(path.read_text("utf-8") for path in SOURCES.rglob("*.rs"))
    return set(re.findall(r"\bfn ((?:Java|JNI)_\w+)", text))


if __name__ == "__main__":
    definition = Path(sys.argv[1])
    definition.parent.mkdir(parents=True, exist_ok=True)
    definition.write_text("\n".join(["EXPORTS", *sorted(names()), ""]))
