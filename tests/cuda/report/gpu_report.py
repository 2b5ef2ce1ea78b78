"""Reads the machine code of the kernels that the GPU's race launches, and fails on what is slow."""

import argparse
import math
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from machine_code import Kernel, Toolkit

import wide
from model import TANDEM, Case
from wide.table import SMALL
from workers import Worker

PROCESSORS = {80: 108, 90: 132}
"""Those of an A100 and an H100, since routes depend on them."""
MOST_SECONDS = 2
PACK_BYTES = 16
NEED_FLOAT64 = ("scan", "ordered_sums", "class_weights", "iir", "iir_long", "linalg_pivots")
"""A running total's or state's bound asks for it. A loss has one such term for each line, and a
determinant one for each matrix."""
COMPUTED_IN_FLOAT64 = "float64|lstsq|eig-|eigvals-"
NO_WHOLE_PACKS = re.compile("Pool2d|resize|stackLast|repeat|toFloat32-uint8")
"""These gather what a thread writes from several places, or from fewer bytes than a pack has."""


def list_sources(cases: list[Case], target: int, options: argparse.Namespace) -> list[list[str]]:
    """Runs each case once on the mock driver, and gives the sources of the kernels it launches."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        values, launches = folder / "zeros.npy", folder / "launches"
        np.save(values, np.zeros(1024, np.float32))
        flags = [f"-Dtandem.cacheDir={name}", "-Dtandem.cuda.verify=false"]
        command = [options.java, *flags, "-cp", options.classpath, "dev.tandem.bench.Worker"]
        variables = {
            "LD_LIBRARY_PATH": options.mock,
            "DOUBLE_LISTING": name,
            "DOUBLE_CAPABILITY": str(target),
            "DOUBLE_PROCESSORS": str(PROCESSORS[target]),
        }
        worker = Worker(command, sys.stderr, variables)
        sources = []
        try:
            worker.ask("gpu")
            for case in cases:
                worker.ask("load", case.code[TANDEM], *(f"{view}:{values}" for view in case.views))
                launches.write_text("")
                worker.ask("reach")
                numbers = dict.fromkeys(launches.read_text().split()[::3])
                sources.append([(folder / f"{number}.cu").read_text() for number in numbers])
        finally:
            worker.close()
        return sources


def element_bytes(case: Case) -> int | None:
    """Of the first input, if that is a float, is not so small that only overhead counts, and the
    case needs no float64."""
    words = " ".join((*case.views, case.name))
    first = re.match(r"cast=b?float(\d+) repeat=(\S+)", words)
    if not first or re.search(COMPUTED_IN_FLOAT64, words):
        return None
    return int(first[1]) // 8 if math.prod(map(int, first[2].split("x"))) > SMALL else None


def streams(case: Case) -> bool:
    """Whether bandwidth bounds it, and its rows are dense and whole packs."""
    first = re.search(r"(\d+) contiguous$", case.views[0]) if case.views else None
    is_dense = first and int(first[1]) % PACK_BYTES == 0
    return bool(case.work and is_dense and not NO_WHOLE_PACKS.search(case.name))


def faults_of(case: Case, kernels: list[Kernel]) -> Iterator[str]:
    size = element_bytes(case)
    for kernel in kernels:
        name = kernel.path.stem
        if kernel.spilled:
            yield f"{name} spills {kernel.spilled} bytes"
        elif kernel.stack and not kernel.reduces_angles:
            yield f"{name} has {kernel.stack} bytes on the stack"
        if kernel.seconds > MOST_SECONDS:
            yield f"{name} takes {kernel.seconds:.1f} s to compile"
    # The kernels with the widest loads are those that go over the data.
    widest = max((kernel.widest_load for kernel in kernels), default=0)
    for kernel in kernels:
        is_checked = kernel.widest_load == widest and kernel.name not in NEED_FLOAT64
        if size and is_checked and kernel.float64_per_element(size) >= 1:
            yield f"{kernel.path.stem} has float64 arithmetic for each element"
    if kernels and streams(case) and widest < PACK_BYTES:
        yield f"no 128-bit load in {' or '.join(kernel.path.stem for kernel in kernels)}"


def line_of(kernel: Kernel) -> str:
    return (
        f"    {kernel.path.stem:<32}{kernel.seconds:5.2f} s {len(kernel.code):6} instructions "
        f"{kernel.registers:4} registers, loads of {8 * kernel.widest_load:3} bits, "
        f"{kernel.generic_accesses} generic accesses"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("java", "classpath", "mock", "cases", "targets", "tools", "out"):
        parser.add_argument(f"--{name}", required=True)
    options = parser.parse_args()
    cases = [case for case in wide.cases(gpu=True) if re.search(options.cases, case.name)]
    out = Path(options.out)
    toolkit = Toolkit(
        next(Path(options.tools).glob("lib/*/site-packages/nvidia/cu*")), out / "code"
    )
    toolkit.kept.mkdir(parents=True, exist_ok=True)

    lines, faults, count = [], [], 0
    for target in map(int, options.targets.split(",")):
        listed = list_sources(cases, target, options)
        distinct = list({source for sources in listed for source in sources})
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            compiled = dict(zip(distinct, pool.map(toolkit.kernel, distinct), strict=True))
        count += len(compiled)
        for case, sources in zip(cases, listed, strict=True):
            kernels = [compiled[source] for source in sources]
            lines += [f"sm_{target} {case.name}", *map(line_of, kernels)]
            faults += [f"sm_{target} {case.name}: {fault}" for fault in faults_of(case, kernels)]

    summary = [*faults, f"{len(faults)} faults in {count} kernels of {len(cases)} cases"]
    (out / "report.txt").write_text("\n".join([*summary, "", *lines, ""]))
    print(*summary, f"See {out / 'report.txt'}, and each kernel in {toolkit.kept}", sep="\n")
    return int(bool(faults) or not count)


if __name__ == "__main__":
    sys.exit(main())
