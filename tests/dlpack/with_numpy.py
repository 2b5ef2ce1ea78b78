"""NumPy as DLPack's producer and consumer, in one process with Tandem."""

import ctypes
import itertools
import sys
import tempfile
import threading
import time
import unittest
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jpype
import numpy as np
from bridge import Lent, adopt, java
from counted import Counted, dtype, live, run
from numpy.testing import assert_array_equal

DTYPES = [np.dtype(code) for code in "?bhiqBHIQefdFD"]
# Each is a subscript in both languages.
VIEWS: dict[str, Callable[[Any], Any]] = {
    "...": lambda a: a[...],
    "1:, ::2": lambda a: a[1:, ::2],
    "::-1, :, ::-3": lambda a: a[::-1, :, ::-3],
    "1, None, :, 2": lambda a: a[1, None, :, 2],
    "1, 2, 3, ...": lambda a: a[1, 2, 3, ...],
    ":, :0": lambda a: a[:, :0],
}
CASES = list(itertools.product(DTYPES, VIEWS, [False, True]))


def sample(of: np.dtype[Any]) -> Any:
    values = np.arange(24).reshape(2, 3, 4)
    return (values % 3 if of.kind == "b" else values * (1 - 2j if of.kind == "c" else 1)).astype(of)


def tensor_of(array: Any) -> Any:
    return java("Tensors").copyOf(array.tobytes(), dtype(array.dtype.name), *array.shape)


def elements(tensor: Any) -> Any:
    flat = np.frombuffer(bytes(tensor.toRawBytes()), str(tensor.dtype().numpyName()))
    return flat.reshape(tuple(tensor.shape()))


def deleter_of(address: int) -> ctypes.c_void_p:
    return ctypes.c_void_p.from_address(address + 16)


class Exports(Counted):
    def test_every_dtype_and_view(self) -> None:
        for of, view, legacy in CASES:
            with self.subTest(dtype=of, view=view, legacy=legacy):
                expected = VIEWS[view](sample(of))
                array = np.from_dlpack(Lent(tensor_of(sample(of)).get(view), legacy=legacy))
                assert_array_equal(array, expected, strict=True)

    def test_each_sees_the_others_writes_on_either_side(self) -> None:
        cpu, device = java("Device").cpu(), java("Device").virtual(0)
        for lent_on, used_on in itertools.product([cpu, device], repeat=2):
            with self.subTest(lent_on=str(lent_on), used_on=str(used_on)):
                tensor = tensor_of(np.zeros(4, np.int32)).to(used_on).addi(1)
                array = np.from_dlpack(Lent(tensor.to(lent_on)))
                for step in range(1, 4):
                    array[1] = step
                    self.assertEqual(tensor.getLong(1), step)
                    self.assertEqual(list(tensor.mul(2).toIntArray()), [2, 2 * step, 2, 2])
                    tensor.get("1:2").muli(7)
                    assert_array_equal(array, [1, 7 * step, 1, 1])
                array[3] = 9
                del array
                self.assertEqual(list(tensor.add(0).toIntArray()), [1, 21, 1, 9])

    def test_the_memory_outlives_the_tensor(self) -> None:
        tensor = java("Tensors").arange(dtype("int64"), 1 << 18)
        array = np.from_dlpack(Lent(tensor))
        tensor.close()
        java("memory.Memory").gc()
        assert_array_equal(array, np.arange(1 << 18))
        self.assertEqual(live()[1] - self.before[1], 8 << 18)

    def test_read_only(self) -> None:
        tensor = tensor_of(np.arange(3.0))
        self.assertTrue(np.from_dlpack(Lent(tensor)).flags.writeable)
        array = np.from_dlpack(Lent(tensor.broadcastTo(2, 3)))
        self.assertEqual((array.flags.writeable, array.strides), (False, (0, 8)))
        tensor.to(java("Device").virtual(0)).addi(1)
        assert_array_equal(array, [[1, 2, 3]] * 2)
        with self.assertRaisesRegex(Exception, "read-only"):
            np.from_dlpack(Lent(tensor.broadcastTo(2, 3), legacy=True))

    def test_a_mapped_file(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "a.npy"), np.arange(5000))
            with java("io.Npy").map(Path(folder, "a.npy")) as mapped:
                array = np.from_dlpack(Lent(mapped))
            self.assertFalse(array.flags.writeable)
            assert_array_equal(array, np.arange(5000))
            del array


@unittest.skipUnless(sys.platform == "linux", "it calls the C library's threads")
class Deleters(Counted):
    def lend(self) -> tuple[int, list[int]]:
        """An export that alone keeps some adopted memory, and a list of that memory's releases."""
        releases: list[int] = []
        self.memory = np.zeros(4)
        host = java("memory.MemorySpace").unpinnedHost()
        with java("memory.Memory").adopt(
            host, self.memory.ctypes.data, lambda: releases.append(1), dtype("float64"), 4
        ) as tensor:
            address = int(java("backend.DlPack").export(tensor))
        java("memory.Memory").gc()
        self.assertEqual(releases, [])
        return address, releases

    def test_a_thread_that_neither_runtime_knows(self) -> None:
        address, releases = self.lend()
        libc, thread = ctypes.CDLL(None), ctypes.c_void_p()
        start, argument = deleter_of(address), ctypes.c_void_p(address)
        self.assertEqual(libc.pthread_create(ctypes.byref(thread), None, start, argument), 0)
        libc.pthread_join(thread, None)
        self.assertEqual(live(), self.before)
        for _ in range(2):
            java("memory.Memory").gc()
            self.assertEqual(releases, [1])

    def test_a_thread_that_is_exiting(self) -> None:
        address, releases = self.lend()
        libc, key = ctypes.CDLL(None), ctypes.c_uint()
        libc.pthread_key_create(ctypes.byref(key), deleter_of(address))

        def work() -> None:
            java("Tensors").zeros(dtype("int8"), 1 << 20).close()
            jpype.JClass("java.lang.Thread").detach()
            libc.pthread_setspecific(key, ctypes.c_void_p(address))

        threading.Thread(target=work).start()
        deadline = time.monotonic() + 60
        while not releases and time.monotonic() < deadline:
            time.sleep(0.01)
            java("memory.Memory").gc()
        self.assertEqual(releases, [1])


class Adoptions(Counted):
    def test_every_dtype_and_view(self) -> None:
        for of, view, legacy in CASES:
            with self.subTest(dtype=of, view=view, legacy=legacy):
                array = VIEWS[view](sample(of))
                tensor = adopt(array, legacy=legacy)
                assert_array_equal(elements(tensor), array, strict=True)
                assert_array_equal(elements(tensor.add(tensor)), array + array, strict=True)

    def test_each_sees_the_others_writes_and_gaps_are_kept(self) -> None:
        for device in java("Device").cpu(), java("Device").virtual(0):
            whole = np.asfortranarray(np.arange(12.0).reshape(3, 4))
            expected = whole.copy()
            tensor = adopt(whole[::-2, 1:]).to(device)
            for step in range(3):
                whole[0, 1] = expected[0, 1] = 50 + step
                tensor.muli(2)
                expected[::-2, 1:] *= 2
                assert_array_equal(whole, expected)

    def test_the_last_view_lets_the_array_go(self) -> None:
        array = np.arange(6)
        kept, tensor = weakref.ref(array), adopt(array)
        view = tensor.get("2:")
        del array
        tensor.close()
        self.assertIsNotNone(kept())
        self.assertEqual(view.sum().getLong(), 14)
        closer = threading.Thread(target=view.close)
        closer.start()
        closer.join()
        self.assertIsNone(kept())

    def test_read_only(self) -> None:
        array = np.arange(3)
        array.flags.writeable = False
        for tensor in adopt(array), adopt(np.broadcast_to(array, (2, 3))):
            with self.assertRaisesRegex(Exception, "read-only"):
                tensor.addi(1)
            self.assertFalse(np.from_dlpack(Lent(tensor)).flags.writeable)
        assert_array_equal(array, [0, 1, 2])

    def test_a_refused_array_is_let_go_once(self) -> None:
        array = np.zeros(9, np.uint8)[1:].view(np.float64)
        references = sys.getrefcount(array)
        with self.assertRaisesRegex(Exception, "alignment"):
            adopt(array)
        self.assertEqual(sys.getrefcount(array), references)

    def test_any_byte_but_zero_is_true(self) -> None:
        truths = np.tile(np.array([0, 1, 2, 128, 255], np.uint8), 41)
        tensor, expected = adopt(truths.view(bool)), truths != 0
        clean = tensor_of(expected)
        self.assertEqual(tensor.sum().getLong(), expected.sum())
        self.assertEqual(tensor.argMax().getLong(), 1)
        self.assertTrue(tensor.contentEquals(clean))
        assert_array_equal(elements(tensor.logicalNot()), ~expected)
        assert_array_equal(elements(tensor.castTo(dtype("int8"))), expected)


if __name__ == "__main__":
    passed = run()
    # These end as Python does, after the JVM.
    outlasting = np.from_dlpack(Lent(java("Tensors").ones(dtype("int8"), 1 << 20)))
    adopted = adopt(np.ones(3))
    sys.exit(0 if passed else 1)
