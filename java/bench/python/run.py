"""Runs a suite of benchmarks, and writes the reports. Gradle supplies the arguments."""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cases
import chart
import files
import loops
import report
import small
import small_report
import sweep
import training
import wide
import wide_report
from model import SCOPED, TANDEM, Case, Limits
from probes import ENCODER_PROBES, PROBES
from race import Race, Schedule
from small_probes import SMALL_PROBES
from workers import Tools, WorkerError

SCHEDULES = {
    ("bench", False): Schedule(9, 80, pause=0.04, fresh_jvm=True),
    ("bench", True): Schedule(2, 50, pause=0.02, fresh_jvm=True),
    ("benchModel", False): Schedule(9, 1000, pause=0.2, fresh_jvm=True),
    ("benchModel", True): Schedule(3, 300, pause=0.2, fresh_jvm=True),
    ("benchTraining", False): Schedule(
        5, 300, pause=0.1, fresh_jvm=True, jit_matters=3e8, patience=20
    ),
    ("benchTraining", True): Schedule(
        2, 200, pause=0.1, fresh_jvm=True, jit_matters=3e8, patience=20
    ),
    ("benchSmall", False): Schedule(5, 8, pause=0, fresh_jvm=False, own_loops=True, warming=5e6),
    ("benchSmall", True): Schedule(3, 1, pause=0, fresh_jvm=False, own_loops=True, warming=5e6),
    ("benchWide", False): Schedule(5, 10, pause=0, fresh_jvm=False, own_loops=True),
    ("benchWide", True): Schedule(3, 4, pause=0, fresh_jvm=False, own_loops=True),
    ("benchGpu", False): Schedule(5, 5, pause=0, fresh_jvm=False, own_loops=True, gpu=True),
    ("benchGpu", True): Schedule(3, 3, pause=0, fresh_jvm=False, own_loops=True, gpu=True),
    ("sweep", False): Schedule(3, 20, pause=0.002, fresh_jvm=False),
    ("sweep", True): Schedule(1, 10, pause=0.002, fresh_jvm=False),
}

SUITES = {
    "bench": (cases.table, PROBES),
    "benchModel": (lambda: cases.encoder() + cases.resnets(), ENCODER_PROBES),
    "benchTraining": (training.cases, training.PROBES),
    "benchSmall": (small.cases, SMALL_PROBES),
    "benchWide": (lambda: wide.cases(gpu=False), {}),
    "benchGpu": (lambda: wide.cases(gpu=True), {}),
    "sweep": (sweep.cases, {}),
}


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=[*SUITES, "smallCoverage", "compileWide"])
    parser.add_argument("--compiled", action="store_true", help="the classpath has the cases")
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--out", type=Path)
    parser.add_argument(
        "--version", nargs=2, action="append", default=[], metavar=("JAVA_PEER", "VERSION")
    )
    for name in (
        "cases",
        "peers",
        "threads",
        "java",
        "classpath",
        "nd4j",
        "torch",
        "numpy",
        "peak",
    ):
        parser.add_argument(f"--{name}", default="")
    return parser.parse_args()


def measure_limits(program: str, threads: list[int], limits: Limits) -> None:
    """Keeps the best figures seen, since a disturbance can only lower them."""
    for count in threads:
        found = json.loads(subprocess.check_output([program, str(count)]))
        known = limits.get(count, found)
        limits[count] = {kind: max(rate, known[kind]) for kind, rate in found.items()}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{model[1] if model else platform.processor()}, {platform.system()} {platform.machine()}"
    )


def require_coverage(all_cases: list[Case], tools: Tools) -> None:
    if missed := small.unreached(all_cases, tools):
        sys.exit(f"No case of benchSmall reaches {', '.join(missed)}. Add one to small_ops.py.")


def run(given: argparse.Namespace, tools: Tools) -> report.Results:
    results = report.Results({"Machine": processor()})
    wanted = re.compile(given.cases or ".*")
    threads = [int(count) for count in (given.threads or "1,2").split(",")]
    list_cases, known_probes = SUITES[given.suite]
    known = list_cases()
    chosen = [case for case in known if wanted.fullmatch(case.name)]
    probes = [name for name in known_probes if wanted.fullmatch(name)]
    if not chosen and not probes:
        names = [case.name for case in known] + list(known_probes)
        sys.exit(f"No case matches {given.cases}. There are: {' '.join(names)}")

    schedule = SCHEDULES[given.suite, given.short]
    with_limits = threads if any(case.work for case in chosen) and not schedule.gpu else []
    measure_limits(given.peak, with_limits, results.limits)
    if not given.compiled:
        tools = loops.compiled(chosen, tools, given.out / f"{given.suite}-classes")
    if given.suite == "benchSmall" and not given.cases:
        require_coverage(chosen, tools)
    race = Race(tools, schedule, threads, given.out)
    if given.suite == "benchSmall" and chosen:
        race.warm(chosen)
    if schedule.gpu:
        results.limits[1] = {"copy": race.copy_bandwidth()}
    for case in chosen:
        ours = [name for name in (TANDEM, SCOPED) if name in case.code]
        peers = [name for name in case.code if name not in ours + tools.missing()]
        peers = [name for name in peers if re.fullmatch(given.peers or ".*", name)] or peers
        try:
            for row in race.run(case, ours + peers):
                results.rows.append(row)
                ratios = ", ".join(f"{report.spread(row, peer)} × {peer}" for peer in row.peers)
                took = report.duration(row.time(TANDEM))
                print(f"{case.name}, {report.plural(row.threads)}: {took}; {ratios}", flush=True)
        except WorkerError as error:
            results.errors.append(f"{case.name}: {error}")
    race.close()
    shutil.rmtree(files.FOLDER, ignore_errors=True)
    measure_limits(given.peak, with_limits, results.limits)

    for name in probes:
        try:
            results.findings.append(known_probes[name](tools))
            print(f"{name}: {results.findings[-1].measured}", flush=True)
        except subprocess.CalledProcessError as error:
            results.errors.append(f"{name}: its JVM ended with status {error.returncode}")
    raced = {peer for row in results.rows for peer in row.peers}
    results.facts |= race.versions | {peer: v for peer, v in given.version if peer in raced}
    results.facts["Rounds"] = f"{schedule.rounds} of {schedule.milliseconds} ms, alternating"
    if absent := [peer for peer in tools.missing() if any(peer in case.code for case in chosen)]:
        results.facts["Peers that could not be installed"] = ", ".join(absent)
    return results


def draw(suite: str, results: report.Results) -> str:
    most = max(results.by_threads(), default=1)
    rows = [row for row in results.rows if row.threads == most or not row.case.threaded]
    peers = ("NumPy", "PyTorch", "ONNX Runtime")
    raced = [peer for peer in peers if peer in results.facts]
    against = " and ".join(f"{peer} {results.facts[peer]}" for peer in raced)
    title = f"Tandem's speed over {'the faster of ' * (len(raced) > 1)}{against}"
    if suite == "benchSmall":
        rows, title = small_report.worst(results), "The worst small ops: speed over the peer's"
    machine = [results.facts.get(fact) for fact in ("Machine", "Instruction set")]
    note = ", ".join(filter(None, [*machine, f"up to {report.plural(most)}"]))
    if most > 1 and "NumPy" in raced:
        note += ". NumPy uses more than one only for matrix products and factorizations."
    return chart.svg(rows, peers, title, note)


def main() -> None:
    given = options()
    given.out.mkdir(parents=True, exist_ok=True)
    stem = given.out / given.suite
    with stem.with_suffix(".log").open("w", buffering=1) as log:
        tools = Tools(given.java, given.classpath, given.nd4j, given.torch, given.numpy, log)
        if given.suite == "smallCoverage":
            known = small.cases()
            require_coverage(known, loops.compiled(known, tools, Path(f"{stem}-classes")))
            return
        if given.suite == "compileWide":
            loops.compiled(wide.cases(False) + wide.cases(True), tools, Path(f"{stem}-classes"))
            return
        results = run(given, tools)
    if given.suite == "benchSmall":
        text = small_report.markdown(results)
    elif given.suite in ("benchWide", "benchGpu"):
        text = wide_report.markdown(results)
    else:
        text = report.markdown(results, given.suite == "sweep")
    stem.with_suffix(".md").write_text(text, "utf-8")
    stem.with_suffix(".json").write_text(report.as_json(results), "utf-8")
    stem.with_suffix(".svg").write_text(draw(given.suite, results), "utf-8")
    print(f"Wrote {stem}.md, .json and .svg")
    if results.errors:
        sys.exit("\n".join(results.errors))


if __name__ == "__main__":
    main()
