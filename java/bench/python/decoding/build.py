"""Builds llama.cpp for this CPU, from the source package of llama-cpp-python.

The folder gets `lib`, and `llama_cpp`, which is the package's own binding of the C interface.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

SHA_256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
UNNEEDED = ["COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP"]


def run(*command: str | Path) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(f"{command[0]} failed; see its messages above.")


def download(version: str, folder: Path) -> Path:
    pins = folder / "requirements.txt"
    pins.write_text(f"llama-cpp-python=={version} --hash=sha256:{SHA_256}\n")
    options = ["--quiet", "--no-deps", "--no-binary=llama-cpp-python", "--require-hashes"]
    run(sys.executable, "-m", "pip", "download", *options, "-r", pins, "-d", folder)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as package:
        package.extractall(folder, filter="data")
    return folder / f"llama_cpp_python-{version}"


def build(version: str, home: Path) -> None:
    if not shutil.which("cmake"):
        sys.exit("Building llama.cpp needs cmake and a C++ compiler.")
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=home) as name:
        source, objects = download(version, Path(name)), Path(name) / "build"
        options = [f"-DLLAMA_BUILD_{part}=OFF" for part in UNNEEDED]
        options += ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", "-DBUILD_SHARED_LIBS=ON"]
        options += ["-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON"]
        run("cmake", "-S", source / "vendor/llama.cpp", "-B", objects, *options)
        run("cmake", "--build", objects, "--target", "llama", "--parallel", str(os.cpu_count()))
        (objects / "bin").rename(home / "lib")
        (source / "llama_cpp").rename(home / "llama_cpp")
    # That leaves out the rest of the package, which has dependencies of its own.
    (home / "llama_cpp/__init__.py").write_text("")
    (home / "complete").touch()


if __name__ == "__main__":
    build(sys.argv[1], Path(sys.argv[2]))
