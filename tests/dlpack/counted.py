"""What the tests of both libraries share. The arguments are the JVM's options."""

import gc
import sys
import unittest
from typing import Any

import jpype
from bridge import java


def live() -> tuple[int, int, int]:
    stats = java("memory.Memory").stats()
    return int(stats.liveBuffers()), int(stats.liveBytes()), int(stats.pendingBytes())


def dtype(name: str) -> Any:
    return java("DType").valueOf(name.upper())


class Counted(unittest.TestCase):
    """Runs each test in a scope, and checks that the counters end where they began."""

    def setUp(self) -> None:
        self.before = live()
        self.scope = java("Scope").open()

    def tearDown(self) -> None:
        self.scope.close()
        gc.collect()
        self.assertEqual(live(), self.before)


def run() -> bool:
    jpype.startJVM("--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1", *sys.argv[1:])
    result = unittest.main(argv=sys.argv[:1], exit=False).result
    return result.wasSuccessful() and result.testsRun > 0
