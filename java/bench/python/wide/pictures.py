"""Resizing of uint8 pictures, as before a vision model."""

from collections.abc import Iterator

from wide.table import Machine, Row, between

SHAPES = (
    ((3, 480, 640), "channelsLast", 224),
    ((3, 480, 640), "contiguous", 224),
    ((3, 640, 320), "channelsLast", 224),
    ((3, 3000, 4000), "channelsLast", 224),
    ((3, 224, 224), "channelsLast", 512),
    ((1, 1024, 1024), "contiguous", 384),
)

PICTURE = "from PIL import Image; picture = Image.fromarray(np.moveaxis(a[0], 0, -1).squeeze()); "


def rows(m: Machine) -> Iterator[Row]:
    for shape, view, side in SHAPES:
        for mode in ("bilinear", "bicubic"):
            torch = f"F.interpolate(a, ({side}, {side}), mode='{mode}', antialias=True)"
            yield Row(
                mode,
                # The middle levels, where the cubic's overshoot is not clipped.
                [between(64, 192, 1, *shape, dtype="uint8", view=view)],
                f"Nn.resize(a, {side}, {side}, ResizeMode.{mode.upper()}_ANTIALIASED)",
                # On a GPU, PyTorch resizes only floats.
                torch.replace("(a,", "(a.float(),") + ".round().byte()" if m.gpu else torch,
                pillow=f"{PICTURE}picture.resize(({side}, {side}), Image.{mode.upper()})",
                # PyTorch's shorter weights, and its order of the passes, move a level or two.
                tolerance=0.01,
            )
