"""Runs cells in the real Kotlin and Java kernels, and checks what a notebook would show.

Its arguments are the jars of tandem and tandem-kotlin.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from jupyter_client.manager import start_new_kernel

TIMEOUT_SECONDS = 600
TITLE = "<b>a & b</b>"
THIRDS = "Tensors.arange(DType.FLOAT64, 2).div(3)"
IMPORTS = "import dev.tandem.*;\nimport dev.tandem.plot.*;"


@contextmanager
def kernel(name: str) -> Iterator[Any]:
    # Kotlin's kernel logs every message there.
    manager, client = start_new_kernel(
        startup_timeout=TIMEOUT_SECONDS, kernel_name=name, stdout=subprocess.DEVNULL
    )
    try:
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def run(client: Any, cell: str) -> dict[str, str]:
    """What the cell shows, by MIME type."""
    messages: list[dict[str, Any]] = []
    reply = client.execute_interactive(cell, timeout=TIMEOUT_SECONDS, output_hook=messages.append)
    assert reply["content"]["status"] == "ok", (cell, reply["content"])
    return {k: v for message in messages for k, v in message["content"].get("data", {}).items()}


def texts(shown: dict[str, str], tag: str) -> list[str | None]:
    found = ElementTree.fromstring(shown["text/html"]).iterfind(f".//{{*}}{tag}")
    return [element.text and element.text.strip() for element in found]


def check(client: Any) -> None:
    run(client, IMPORTS)
    tensor = run(client, THIRDS)
    assert texts(tensor, "td") == ["0.", "0.33333333"], tensor
    assert tensor["text/plain"].startswith("Tensor([0.        , 0.33333333]"), tensor

    run(client, "Tandem.setPrintOptions(PrintOptions.defaults().withPrecision(2));")
    assert texts(run(client, THIRDS), "td") == ["0.", "0.33"]

    plot = run(client, f'Plots.line({THIRDS}).withTitle("{TITLE}")')
    assert TITLE in texts(plot, "text"), plot
    assert plot["text/plain"] == f'Plot("{TITLE}", 1 series)', plot


def main(core: str, kotlin: str) -> None:
    with kernel("java") as client:
        run(client, f"%classpath {core}")
        check(client)
        by_hand = run(client, f'display({THIRDS}.toHtml(), "text/html");')
        assert texts(by_hand, "td") == ["0.", "0.33"], by_hand
    print("JJava shows tensors and plots.")

    with kernel("kotlin") as client:
        run(client, f'@file:DependsOn("{core}")')
        check(client)
        run(client, f'@file:DependsOn("{kotlin}")')
        run(client, "import dev.tandem.kotlin.*")
        both = "(Plots.line(tensorOf(1f, 2f) * 2) + Plots.histogram(tensorOf(1f)))"
        assert "b" in texts(run(client, f'{both}.labelled(legend = listOf("a", "b"))'), "text")
    print("The Kotlin kernel shows tensors and plots.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # The user's own kernels of these names must not take the place of the pinned ones.
        os.environ["JUPYTER_DATA_DIR"] = folder
        main(*(Path(jar).as_posix() for jar in sys.argv[1:]))
