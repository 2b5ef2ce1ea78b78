"""The rows of the benchmark table. Data is float32 unless the title says otherwise."""

import numpy as np

import files
from model import EAGER, FASTEST, TANDEM, Case, Input, Work, normal, uniform

MILLION = 1 << 20
BIG = 16 * MILLION
CORPUS = (200_000, 384)


def java(method: str, *peers: str) -> dict[str, str]:
    """The methods of that name in TandemCases and in each Java peer's class."""
    classes = {TANDEM: "Tandem", "ND4J": "Nd4j", "EJML": "Ejml", "Java loop": "Loop"}
    return {name: f"{classes[name]}Cases.{method}" for name in (TANDEM, *peers)}


def python(numpy: str, torch: str = "") -> dict[str, str]:
    return {"NumPy": numpy, "PyTorch": torch or numpy}


def small() -> list[Case]:
    return [
        Case(
            "add16",
            "add of 16 elements, result freed",
            [normal(16)] * 2,
            java("add", "ND4J", "Java loop") | python("a + b"),
            {"NumPy": 5, "ND4J": 10},
            threaded=False,
        ),
        Case(
            "mmul4",
            "4×4 mmul into an output",
            [normal(4, 4)] * 3,
            java("mmulInto", "ND4J", "EJML") | python("a.dot(b, c)", "torch.mm(a, b, out=c)"),
            {"NumPy": 10},
            threaded=False,
        ),
        Case(
            "chain",
            "a compiled chain of 100 products, means and elementwise ops on [4, 4]",
            [normal(4, 4), normal(4, 4), normal(4)],
            {
                TANDEM: "ChainCases.compiled",
                EAGER: "ChainCases.eager",
                "PyTorch": "idioms.chain(a, b, c)",
            },
            {EAGER: 4, "PyTorch": 10},
            threaded=False,
        ),
        Case(
            "view",
            "making a view",
            [normal(8, 8)],
            java("view", "ND4J") | python("a[1:3]"),
            {"NumPy": 3},
            threaded=False,
        ),
        Case(
            "element",
            "reading one element",
            [normal(8, 8)],
            java("element", "ND4J") | python("a.item(2, 3)", "a[2, 3].item()"),
            {"NumPy": 3},
            threaded=False,
        ),
        Case(
            "callers8",
            "8 Java threads, each adding small tensors of its own",
            [normal(16)] * 2,
            {TANDEM: "TandemCases.addOwn", "one thread": "TandemCases.addOwn"},
            {"one thread": 1.8},
            threaded=False,
            callers=8,
        ),
        Case(
            "allocate",
            "allocating and releasing 4 KB, zeroed",
            [],
            {TANDEM: "TandemCases.allocate", "allocateDirect": "LoopCases.allocateDirect"},
            {"allocateDirect": 4},
            threaded=False,
        ),
        Case(
            "allocate2",
            "the same from 2 Java threads",
            [],
            {TANDEM: "TandemCases.allocate", "one thread": "TandemCases.allocate"},
            {"one thread": 1.7},
            threaded=False,
            callers=2,
        ),
    ]


def elementwise() -> list[Case]:
    functions = [
        Case(
            name,
            f"{name} of 1M",
            [uniform(0.01, 10, MILLION) if name == "log" else normal(MILLION)],
            java(name, "ND4J") | python(f"np.{name}(a)", f"a.{name}()"),
            {FASTEST: 1.2},
        )
        for name in ("exp", "log", "tanh")
    ]
    return [
        Case(
            "add16M",
            "add of 16M, new result",
            [normal(BIG)] * 2,
            java("add", "ND4J", "Java loop") | python("a + b"),
            {"NumPy": 1.5, "PyTorch": 1.1},
            Work("copy", 3 * 4 * BIG, 0.85),
        ),
        *functions,
        Case(
            "transpose",
            "contiguous copy of a transposed [4096, 4096]",
            [normal(4096, 4096)],
            java("transposedCopy", "ND4J") | python("a.T.copy()", "a.T.contiguous()"),
            {"NumPy": 5, "PyTorch": 1.5},
            Work("copy", 2 * 4 * BIG),
        ),
        Case(
            "fused",
            "a*b + c*d - exp(e) on 16M, fused",
            [normal(BIG)] * 5,
            java("fused")
            | python("a * b + c * d - np.exp(e)", "(a * b).addcmul_(c, d).sub_(e.exp())")
            | {"numexpr": "f = numexpr.evaluate; f('a * b + c * d - exp(e)')"},
            {"NumPy": 4, "numexpr": 1.5},
            Work("copy", 6 * 4 * BIG),
        ),
    ]


def reductions() -> list[Case]:
    over_axes = [
        Case(
            f"{name}{axis}",
            f"{name} of [4096, 4096], {f'axis {axis}' if axis else 'both axes'}",
            [uniform(0, 1, 4096, 4096)],
            java(f"{name} {axis}".strip(), "ND4J")
            | python(f"a.{name}({axis})", f"a.{torch_name}({axis})"),
            {FASTEST: 1.1},
            Work("read", 4 * BIG),
        )
        for name, torch_name in (("sum", "sum"), ("max", "amax"))
        for axis in ("", "0", "1")
    ]
    return [
        *over_axes,
        Case(
            "softmax",
            "softmax of [4096, 1024]",
            [normal(4096, 1024)],
            java("softmax", "ND4J") | python("idioms.softmax(a)", "a.softmax(-1)"),
            {"PyTorch": 1.2},
            Work("copy", 2 * 4 * 4096 * 1024),
        ),
        Case(
            "layerNorm",
            "layer norm of [4096, 1024]",
            [normal(4096, 1024), normal(1024), normal(1024)],
            java("layerNorm")
            | python("idioms.layer_norm(a, b, c)", "torch.layer_norm(a, (1024,), b, c)"),
            {"PyTorch": 1.2},
            Work("copy", 2 * 4 * 4096 * 1024),
        ),
        Case(
            "sort",
            "sort of 10M",
            [normal(10_000_000)],
            java("sort") | {"NumPy": "np.sort(a)"},
            {"NumPy": 1},
        ),
    ]


def products() -> list[Case]:
    cases = []
    for dtype, size in (("float32", 4), ("float64", 8)):
        for n in (64, 256, 1024, 2048):
            peers = {64: ["EJML"], 1024: ["ND4J"]}.get(n, [])
            cases.append(
                Case(
                    f"mmul{n}-{dtype}",
                    f"mmul at {n}, {dtype}",
                    [normal(n, n, dtype=dtype)] * 2,
                    java("mmul", *peers) | python("a @ b"),
                    {"NumPy": 1, "PyTorch": 1},
                    Work("fma", 2 * n**3 * size / 4),
                )
            )
        cases.append(
            Case(
                f"matvec-{dtype}",
                f"[4096, 4096] × vector, {dtype}",
                [normal(4096, 4096, dtype=dtype), normal(4096, dtype=dtype)],
                java("mmul") | python("a @ b"),
                {"NumPy": 1, "PyTorch": 1},
                Work("read", size * BIG),
            )
        )
    return cases


def layers() -> list[Case]:
    functional = "torch.nn.functional"
    return [
        *(
            Case(
                f"linear{rows}",
                f"linear layer, [{rows}, 384] to 1536 features",
                [normal(rows, 384), normal(1536, 384), normal(1536)],
                {TANDEM: "Nn.linear"} | python("a @ b.T + c", f"{functional}.linear(a, b, c)"),
                work=Work("fma", 2 * rows * 384 * 1536),
            )
            for rows in (16, 4096)
        ),
        Case(
            "attention",
            "attention of [32, 12, 128, 32]",
            [normal(32, 12, 128, 32)] * 3,
            {
                TANDEM: "Nn.attention",
                "PyTorch": f"{functional}.scaled_dot_product_attention(a, b, c)",
            },
        ),
        Case(
            "conv2d",
            "3×3 convolution of [1, 64, 56, 56]",
            [normal(1, 64, 56, 56), normal(64, 64, 3, 3)],
            java("conv2d") | {"PyTorch": f"{functional}.conv2d(a, b, padding=1)"},
        ),
    ]


def solvers() -> list[Case]:
    matrix = normal(512, 512, dtype="float64")
    return [
        Case(
            op,
            f"{op} at 512, float64",
            [matrix] * len(operands),
            {TANDEM: f"Linalg.{op}", "NumPy": f"np.linalg.{op}({', '.join(operands)})"},
        )
        for op, operands in (("solve", "ab"), ("svdvals", "a"), ("eigvalsh", "a"))
    ]


def adam() -> Case:
    """It reads the weights, the gradient and two moments, and writes all but the gradient."""
    theirs = "a.grad = b; adam = torch.optim.Adam([a], 1e-3, fused=True); adam.step() or a"
    return Case(
        "adam",
        "a step of Adam on 1M parameters",
        [normal(MILLION)] * 2,
        java("adam") | {"PyTorch": theirs},
        work=Work("copy", 7 * 4 * MILLION, 0.85),
    )


def search(queries: int, targets: dict[str, float], work: Work) -> Case:
    return Case(
        f"search{queries}",
        f"top 10 of 200,000 × 384 for {queries} {'query' if queries == 1 else 'queries'}",
        [normal(*CORPUS), normal(queries, CORPUS[1])],
        java("search")
        | python("idioms.top(b @ a.T, 10)", "(b @ a.T).topk(10)")
        | {"FAISS": "index = faiss.IndexFlatIP(384); index.add(a); index.search(b, 10)"},
        targets,
        work,
    )


def encoder() -> list[Case]:
    """all-MiniLM-L6-v2, from token ids to vectors. No sentence is padded."""
    code = {
        TANDEM: "EncoderCases.embed",
        "PyTorch": "model = encoders.Eager(); model(a, b)",
        "ONNX Runtime": "model = encoders.Onnx(); model(a, b)",
    }

    def case(name: str, title: str, shape: tuple[int, int], target: float) -> Case:
        inputs: list[Input] = [
            lambda rng: rng.integers(1000, 30_000, shape),
            lambda _: np.ones(shape, bool),
        ]
        return Case(name, title, inputs, code, {"PyTorch": target})

    sentence = case("sentence", "one sentence of 16 tokens", (1, 16), 1.5)
    compiled = code | {TANDEM: "EncoderCases.compiled", EAGER: code[TANDEM]}
    return [
        sentence,
        Case(
            "sentence-compiled",
            f"{sentence.title}, compiled",
            sentence.inputs,
            compiled,
            {"ONNX Runtime": 1.4},
        ),
        case("batch", "a batch of 32 × 128 tokens", (32, 128), 1.1),
    ]


def resnets() -> list[Case]:
    """timm's ResNets, from images to logits. PyTorch runs the faster of its memory formats."""

    def case(depth: int, images: int) -> Case:
        formats = f"first, last = (resnets.Eager({depth}, last) for last in (False, True))"
        code = {
            TANDEM: f"ResNet.classify {depth}",
            "PyTorch": f"{formats}; first(a) || last(a)",
            "ONNX Runtime": f"model = resnets.Onnx({depth}, a.shape); model(a)",
        }
        name = f"resnet{depth}" + "-batch" * (images > 1)
        title = f"ResNet-{depth} of [{images}, 3, 224, 224]"
        return Case(name, title, [normal(images, 3, 224, 224)], code, {FASTEST: 1.1})

    return [case(depth, images) for depth in (18, 50) for images in (1, 8)]


def table() -> list[Case]:
    elements = CORPUS[0] * CORPUS[1]
    return [
        *small(),
        *elementwise(),
        *reductions(),
        *products(),
        *layers(),
        *solvers(),
        adam(),
        search(100, {"NumPy": 2, "FAISS": 1.2}, Work("fma", 2 * 100 * elements)),
        search(1, {"NumPy": 1}, Work("read", 4 * elements, 0.85)),
        *files.cases(),
    ]
