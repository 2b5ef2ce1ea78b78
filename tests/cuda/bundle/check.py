"""Runs the oracle on the first GPU or on the CPU, and races the GPU against PyTorch.

Usage: check.py [oracle] [cpuOracle] [race]. The race writes its report to `results`.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
JAVA = HERE / "runtime/bin/java"
CLASSPATH = os.pathsep.join(str(HERE / part) for part in ("classes", "tandem.jar", "lib/*"))

Command = list[str | Path]

ORACLES = {
    "oracle": ["-Doracle.cuda=true", "-Doracle.cudaRuns=3", "-Dtandem.cuda.verify=false"],
    "cpuOracle": [],
}
NEEDS = {"race": ["numpy", "torch"]} | dict.fromkeys(ORACLES, ["numpy", "scipy", "ml_dtypes"])


def check_family(family: str, steps: list[str]) -> bool:
    """A family has a process of its own, since a fault ends a GPU's context."""
    passed = True
    with tempfile.TemporaryDirectory() as cases:
        generate: Command = [sys.executable, HERE / "oracle/generate.py", cases, family]
        subprocess.run(generate, check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        for step in steps:
            command: Command = [
                JAVA,
                *ORACLES[step],
                "-cp",
                CLASSPATH,
                "dev.tandem.oracle.Runner",
                cases,
            ]
            start = time.monotonic()
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
            took = time.monotonic() - start
            print(f"{step} of {family}, {took:.0f} s: {done.stdout}", end="", flush=True)
            passed &= done.returncode == 0
    return passed


def oracle(steps: list[str]) -> bool:
    families = sorted(file.stem for file in (HERE / "oracle/families").glob("[!_]*.py"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(lambda family: check_family(family, steps), families)))


def race() -> bool:
    command: Command = [
        sys.executable,
        HERE / "bench/run.py",
        "benchGpu",
        "--compiled",
        "--out=results",
    ]
    tools = [f"--java={JAVA}", f"--classpath={CLASSPATH}", f"--torch={sys.executable}"]
    return subprocess.run([*command, *tools]).returncode == 0


def is_possible(step: str) -> bool:
    if missing := [name for name in NEEDS[step] if not importlib.util.find_spec(name)]:
        print(f"{step}: skipped: Python has no {' or '.join(missing)}")
    return not missing


if __name__ == "__main__":
    wanted = [step for step in sys.argv[1:] if is_possible(step)]
    oracles = [step for step in wanted if step in ORACLES]
    outcomes = [not oracles or oracle(oracles), "race" not in wanted or race()]
    sys.exit(0 if all(outcomes) else 1)
