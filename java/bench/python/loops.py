"""Writes and compiles the Java of each op's call.

Each call gets a class with a loop of its own, so the JIT inlines it as it would in a user's code.
One loop for all would pay for a megamorphic call each time.
"""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from model import SCOPED, TANDEM, Case
from ops import Op
from workers import Tools

_FILE = """package dev.tandem.bench;

import static dev.tandem.DType.*;

import dev.tandem.*;
import dev.tandem.linalg.*;
import dev.tandem.nn.*;
import dev.tandem.random.*;
import dev.tandem.search.*;
import dev.tandem.signal.*;

final class Ops {{
  private static final Rng RNG = Rng.seeded(0);

  private static Tensor first(Tensor[] results) {{
    for (int i = 1; i < results.length; i++) {{
      results[i].close();
    }}
    return results[0];
  }}
{methods}}}
"""

_METHOD = """
  public static Work {name}({parameters}) {{
    return new Loop({in_place}) {{
      @Override public Object run() {{ return {call}; }}
      @Override void batch(int calls) {{ for (int i = 0; i < calls; i++) {{ {body} }} }}
    }};
  }}
"""


def _method(op: Op, name: str, body: str) -> str:
    parameters = ", ".join(f"Tensor {letter}" for letter in "abcde"[: len(op.inputs)])
    in_place = str(op.in_place).lower()
    return _METHOD.format(
        name=name, parameters=parameters, in_place=in_place, call=op.java, body=body
    )


def _in_scope(op: Op) -> str:
    return f"try (Scope scope = Scope.open()) {{ consume({op.java}); }}"


def case_in_scope(op: Op, peers: dict[str, str]) -> Case:
    """The race of a call whose results and temporaries a scope frees."""
    method = _method(replace(op, in_place=True), op.name, _in_scope(op))
    return Case(op.name, op.name, op.inputs, {TANDEM: f"Ops.{op.name}"} | peers, java=method)


def case(op: Op, layout: str, peers: dict[str, str], scoped: bool = False) -> Case:
    """The op's race. With `scoped`, Tandem also enters with a scope opened for each call."""
    plain = f"consume({op.java});"
    freed = plain if op.in_place else f"try (var result = {op.java}) {{ consume(result); }}"
    methods = {TANDEM: (op.name, freed)}
    if scoped:
        methods[SCOPED] = (f"{op.name}InScope", _in_scope(op))
    return Case(
        f"{op.name}-{layout}",
        op.name,
        op.inputs,
        {contender: f"Ops.{name}" for contender, (name, _) in methods.items()} | peers,
        layout=layout,
        random=op.random,
        compared=op.compared,
        java="".join(_method(op, name, body) for name, body in methods.values()),
    )


def compiled(cases: list[Case], tools: Tools, folder: Path) -> Tools:
    """The tools, with the Java of these cases compiled into `folder` and on their classpath."""
    methods = "".join(dict.fromkeys(case.java for case in cases))
    if not methods:
        return tools
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    source = folder / "Ops.java"
    source.write_text(_FILE.format(methods=methods), "utf-8")
    javac = [str(Path(tools.java).with_name("javac")), "-J-XX:TieredStopAtLevel=1", "-proc:none"]
    subprocess.run([*javac, "-cp", tools.classpath, "-d", folder, source], check=True)
    return replace(tools, classpath=f"{tools.classpath}{os.pathsep}{folder}")
