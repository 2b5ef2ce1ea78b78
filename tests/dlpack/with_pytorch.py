"""PyTorch as DLPack's producer and consumer, in one process with Tandem."""

import itertools
import sys
from typing import Any

import torch
from bridge import Lent, adopt, java
from counted import Counted, dtype, run

NAMES = [f"{kind}{width}" for kind in ("int", "uint") for width in (8, 16, 32, 64)]
NAMES += ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
CASES = list(itertools.product(NAMES, [False, True]))


def sample(name: str) -> Any:
    return torch.arange(24).reshape(2, 3, 4).to(getattr(torch, name))


def bits(tensor: Any) -> bytes:
    return tensor.contiguous().view(torch.uint8).numpy().tobytes()


class WithPyTorch(Counted):
    def test_exports_of_every_dtype(self) -> None:
        for name, legacy in CASES:
            with self.subTest(dtype=name, legacy=legacy):
                ours = java("Tensors").copyOf(bits(sample(name)), dtype(name), 2, 3, 4)
                theirs = torch.from_dlpack(
                    Lent(ours.get("1:, ::2").permute(2, 0, 1), legacy=legacy)
                )
                ours.close()
                expected = sample(name)[1:, ::2].permute(2, 0, 1)
                self.assertEqual((theirs.dtype, theirs.shape), (expected.dtype, expected.shape))
                self.assertEqual(bits(theirs), bits(expected))

    def test_adoptions_of_every_dtype(self) -> None:
        for name, legacy in CASES:
            with self.subTest(dtype=name, legacy=legacy):
                theirs = sample(name)[1:, ::2].permute(2, 0, 1)
                ours = adopt(theirs, legacy=legacy)
                self.assertEqual((ours.dtype(), tuple(ours.shape())), (dtype(name), theirs.shape))
                self.assertEqual(bytes(ours.toRawBytes()), bits(theirs))

    def test_rank_0_and_empty(self) -> None:
        for theirs in torch.tensor(2.5), torch.zeros(2, 0):
            self.assertTrue(torch.equal(torch.from_dlpack(Lent(adopt(theirs))), theirs))

    def test_writes_go_both_ways(self) -> None:
        first = torch.zeros(3)
        ours = adopt(first)
        second = torch.from_dlpack(Lent(ours))
        first.add_(1)
        ours.muli(3)
        second[0] = 7
        self.assertEqual(first.tolist(), [7, 3, 3])
        self.assertEqual(list(ours.toFloatArray()), [7, 3, 3])

    def test_a_type_that_tandem_lacks(self) -> None:
        with self.assertRaisesRegex(Exception, "no dtype has"):
            adopt(torch.zeros(2, dtype=torch.float8_e4m3fn))


if __name__ == "__main__":
    sys.exit(0 if run() else 1)
