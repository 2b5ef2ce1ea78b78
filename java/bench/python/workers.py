"""Each contender runs in a process of its own, which sleeps while the others are measured.

A command is a line of tab-separated fields, and its answer a line that starts with `=`:

    version                     the library's version
    gpu                         work on the first GPU from now on; answers its name
    load CODE STEPS:FILE...     prepare a case on inputs that these steps make of npy files
    threads COUNT               set the library's thread budget
    save FILE PART SAMPLE       run once, and write a sample of the result, or of one of several
    measure MILLISECONDS N      time it from N threads at once; answers nanoseconds a call

A step is `cast=DTYPE`, `repeat=2x3` to fill that shape with the values, or a view: contiguous,
transposed (the last two axes), sliced (`[..., 1:-1]`), stepped (`[::2]`) or channelsLast (NHWC seen
as NCHW). A sample is every nth element, for the least odd n that is over length / SAMPLE.
Java's workers also know:

    instructions                the instruction set of Tandem's kernels
    ops                         the names in the native op table
    reach                       run once; answers the ops that ran
    repeat CALLS                run a case of loops.py that many times
    loop MILLISECONDS           time it in its own loop, without JMH; answers as `measure` does
"""

import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO

PYTHON_PEERS = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "pandas": "pandas",
    "Pillow": "PIL",
    "PyTorch": "torch",
    "torch.compile": "torch",
    "numexpr": "numexpr",
    "FAISS": "faiss",
    "ONNX Runtime": "onnxruntime",
}

# These would slow a peer, or override the budget that it is given.
_UNWANTED = ("OPENBLAS_", "GOTO_", "OMP_", "MKL_", "NUMEXPR_", "NPY_")
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(_UNWANTED)}

# A Python peer's malloc then keeps its pages between calls, as Tandem's allocator does.
_KEEP_PAGES = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(16 << 30)}

# Otherwise a small op would be timed with the first touch of the heap's pages.
STEADY_HEAP = ("-Xmn64m", "-Xms384m", "-XX:+AlwaysPreTouch")

BATCH_COMPILING = "-Xbatch"
"""The caller waits for the JIT, so a count of calls warms code up however busy the machine is."""

# JMH runs inside the worker, so the worker gets the flags that JMH gives to a fork.
_JMH_FLAGS = [
    *STEADY_HEAP,
    "-XX:+UnlockExperimentalVMOptions",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=dontinline,*::*_jmhStub",
    "-XX:CompileCommand=blackhole,org.openjdk.jmh.infra.Blackhole::consumeCompiler",
    "-XX:CompileCommand=blackhole,dev.tandem.bench.Loop::consume",
    "-DcompilerBlackholesEnabled=true",
    "-Djmh.blackhole.mode=COMPILER",
    "-Djmh.ignoreLock=true",
]


class WorkerError(Exception):
    pass


@dataclass(frozen=True)
class Tools:
    """What Gradle prepared. A peer that it could not install has an empty path."""

    java: str
    classpath: str
    nd4j_classpath: str
    torch_python: str
    numpy_python: str
    """The Python of the newest NumPy. Without it, the NumPy of this one is the peer."""
    log: IO[str]

    def java_command(self, main: str, *flags: str, classpath: str = "") -> list[str]:
        access = "--enable-native-access=ALL-UNNAMED"
        return [self.java, access, *flags, "-cp", classpath or self.classpath, main]

    def start(self, contender: str, *java_flags: str) -> "Worker":
        if contender in PYTHON_PEERS:
            torch = self.torch_python
            own = {"NumPy": self.numpy_python, "PyTorch": torch, "ONNX Runtime": torch}
            own["torch.compile"] = torch
            own["SciPy"] = self.numpy_python
            python = own.get(contender) or sys.executable
            script = str(Path(__file__).with_name("peer.py"))
            return Worker([python, script, PYTHON_PEERS[contender]], self.log, _KEEP_PAGES)
        classpath = self.nd4j_classpath if contender == "ND4J" else ""
        flags = (*_JMH_FLAGS, *java_flags)
        command = self.java_command("dev.tandem.bench.Worker", *flags, classpath=classpath)
        return Worker(command, self.log, {})

    def missing(self) -> list[str]:
        paths = {"PyTorch": self.torch_python, "ND4J": self.nd4j_classpath}
        paths["torch.compile"] = self.torch_python
        return [name for name, path in paths.items() if not path]


class Worker:
    def __init__(self, command: list[str], log: IO[str], variables: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self._log = log
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=ENVIRONMENT | variables
        )

    def ask(self, *fields: object) -> str:
        assert self._process.stdin and self._process.stdout
        self._process.send_signal(signal.SIGCONT)
        print(*fields, sep="\t", file=self._process.stdin, flush=True)
        for line in self._process.stdout:
            if line.startswith("="):
                return line[1:].rstrip("\n")
            self._log.write(line)
        raise WorkerError(f"a worker ended at {fields[:2]}; see {self._log.name}")

    def ask_alone(self, *fields: object) -> str:
        """As `ask`, and then stops the process, whose threads would spin in a rival's turn."""
        answer = self.ask(*fields)
        self._process.send_signal(signal.SIGSTOP)
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
