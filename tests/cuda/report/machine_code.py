"""What NVIDIA's compiler makes of a kernel."""

import hashlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_INSTRUCTION = re.compile(r"^\s+/\*(\w{4,})\*/\s+(@!?\w+ )?([\w.]+)(.*?);", re.MULTILINE)
_WIDTHS = {"128": 16, "64": 8, "U16": 2, "S16": 2, "U8": 1, "S8": 1}
_PATIENCE = 120
"""In seconds of the clock."""


class CompileError(Exception):
    pass


@dataclass(frozen=True)
class Instruction:
    address: int
    name: str
    modifiers: list[str]
    operands: str
    is_guarded: bool

    @property
    def is_conditional(self) -> bool:
        """A branch may also have its condition as a first operand."""
        return self.is_guarded or (self.name == "BRA" and "," in self.operands)

    @property
    def target(self) -> int | None:
        return int(self.operands.split()[-1], 16) if self.name == "BRA" else None

    @property
    def loaded(self) -> int:
        """The bytes that a thread reads from global memory."""
        if self.name not in ("LDG", "LD", "LDGSTS"):
            return 0
        return next((_WIDTHS[word] for word in self.modifiers if word in _WIDTHS), 4)


@dataclass(frozen=True)
class Kernel:
    name: str
    path: Path
    """Of its source. The machine code lies beside it."""
    seconds: float
    registers: int
    stack: int
    spilled: int
    reduces_angles: bool
    """A sine or cosine of a huge angle takes a rare path, which has an array on the stack."""
    code: list[Instruction]

    @property
    def widest_load(self) -> int:
        return max(each.loaded for each in self.code)

    @property
    def generic_accesses(self) -> int:
        """Those that the compiler could not tell to be global, which are slower."""
        return sum(each.name in ("LD", "ST") for each in self.code)

    def float64_per_element(self, element_bytes: int) -> float:
        """The most float64 arithmetic that a thread cannot avoid, for each element that it reads.

        That is from a widest load to the end of its innermost loop, or else of the kernel. Tiles
        are unrolled, so beside them a loop with a single load is the rare path for overflow.
        """
        jumps = ((each.target, each.address) for each in self.code)
        loops = [range(start, end + 1) for start, end in jumps if start and start < end]
        loops = [*sorted(loops, key=len), range(self.code[-1].address + 1)]
        loads: dict[range, list[int]] = {}
        widest = self.widest_load
        for each in self.code:
            if widest and each.loaded == widest:
                loop = next(loop for loop in loops if each.address in loop)
                loads.setdefault(loop, []).append(each.address)
        tiles = {loop: at for loop, at in loads.items() if len(at) > 1}
        return max(
            (
                self._least_float64(range(at[0], loop.stop)) * element_bytes / (len(at) * widest)
                for loop, at in (tiles or loads).items()
            ),
            default=0,
        )

    def _least_float64(self, span: range) -> int:
        """On the cheapest of the paths that move the most packs, so a rare path does not count."""
        best: dict[int | None, tuple[int, int]] = {}
        following = end = (0, 0)
        for each in reversed([each for each in self.code if each.address in span]):
            ways = [following] if each.is_conditional or each.name not in ("BRA", "EXIT") else []
            if each.name == "EXIT" or (each.target or 0) > each.address:
                ways.append(best.get(each.target, end))
            packs, cost = max(ways, key=lambda way: (way[0], -way[1]), default=end)
            packs += each.name in ("LDG", "STG") and "128" in each.modifiers
            cost += each.name in ("DADD", "DMUL", "DFMA")
            following = best[each.address] = (packs, cost)
        return following[1]


@dataclass(frozen=True)
class Toolkit:
    home: Path
    """Has NVIDIA's `bin` and `lib`."""
    kept: Path
    """Where compiled kernels stay from run to run."""

    def _dump(self, option: str, cubin: Path) -> str:
        tools = self.home / "bin"
        variables = os.environ | {"NVDISASM_PATH": str(tools)}
        command = [str(tools / "cuobjdump"), option, str(cubin)]
        return subprocess.check_output(command, text=True, env=variables)

    def _compile(self, path: Path) -> None:
        cubin = path.with_suffix(".cubin")
        script = Path(__file__).with_name("nvrtc.py")
        command = [sys.executable, "-S", str(script), str(self.home / "lib"), str(path), str(cubin)]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE)
        except subprocess.TimeoutExpired as late:
            raise CompileError(f"{path} did not compile in {_PATIENCE} s") from late
        if done.returncode:
            raise CompileError(f"{path} gave {done.returncode}: {done.stdout}{done.stderr}")
        dumps = self._dump("-res-usage", cubin) + self._dump("-sass", cubin)
        path.with_suffix(".sass").write_text(done.stdout + dumps)

    def kernel(self, source: str) -> Kernel:
        name = _found(r"#define BLOCK \d+ // (\S+)", source).replace("/", "_")
        path = self.kept / f"{name}-{hashlib.sha256(source.encode()).hexdigest()[:10]}.cu"
        if not path.with_suffix(".sass").exists():
            path.write_text(source)
            self._compile(path)
        text = path.with_suffix(".sass").read_text()
        code = [
            Instruction(int(address, 16), name, modifiers, operands, bool(guard))
            for address, guard, opcode, operands in _INSTRUCTION.findall(text)
            for name, *modifiers in [opcode.split(".")]
        ]
        return Kernel(
            name=name,
            path=path,
            seconds=float(text.split("\n", 1)[0]),
            registers=int(_found(r"REG:(\d+)", text)),
            stack=int(_found(r"STACK:(\d+)", text)),
            spilled=sum(map(int, re.findall(r"(\d+) bytes spill stores", text))),
            reduces_angles=b"__cudart_i2opi" in path.with_suffix(".cubin").read_bytes(),
            code=code,
        )


def _found(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    assert match, pattern
    return match[1]
