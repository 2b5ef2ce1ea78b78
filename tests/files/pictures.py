"""Writes the pictures that PillowTest reads, each with the pixels that Pillow gives for it.

    pip install pillow tifffile
    python tests/files/pictures.py java/core/src/test/resources/dev/tandem/io/pillow.npz

The member `NAME` holds a file's bytes, and `NAME.rgb` its pixels. A file that Tandem refuses has
none, and its name starts with a word of the refusal.
"""

import io
import struct
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import tifffile
from PIL import Image, ImageCms, ImageOps

Files = Iterator[tuple[str, bytes]]

HEIGHT, WIDTH = 10, 19
ORIENTATION = 274


def noise(channels: int, bits: int = 8) -> Any:
    values = np.random.default_rng(channels).integers(0, 1 << bits, (HEIGHT, WIDTH, channels))
    return values.astype(np.uint8 if bits <= 8 else np.uint16).squeeze()


def picture(mode: str) -> Any:
    if mode in ("1", "P", "PA"):
        return picture("RGB").quantize(200).convert(mode)
    return Image.frombytes(mode, (WIDTH, HEIGHT), noise(Image.getmodebands(mode)).tobytes())


def saved(image: Any, kind: str, **options: Any) -> bytes:
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def linear_profile() -> bytes:
    """sRGB with a gamma of 1, which a reader that applies profiles makes much lighter."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    curve = profile.index(b"para")
    profile[curve + 8 : curve + 16] = struct.pack(">HHI", 0, 0, 1 << 16)
    return bytes(profile)


def exif(orientation: int, order: str = ">") -> bytes:
    start = b"MM" if order == ">" else b"II"
    return start + struct.pack(order + "HIHHHIHHI", 42, 8, 1, ORIENTATION, 3, 1, orientation, 0, 0)


def without_segment(file: bytes, marker: bytes) -> bytes:
    at = file.index(marker)
    return file[:at] + file[at + 2 + int.from_bytes(file[at + 2 : at + 4]) :]


def jpegs() -> Files:
    for mode in ("L", "RGB", "CMYK"):
        for subsampling in (0, 1, 2):
            yield f"{mode}-{subsampling}", saved(picture(mode), "JPEG", subsampling=subsampling)
        yield f"{mode}-progressive", saved(picture(mode), "JPEG", progressive=True)
        yield f"{mode}-icc", saved(picture(mode), "JPEG", icc_profile=linear_profile())
    yield "half-black", saved(Image.new("CMYK", (8, 8), (0, 0, 0, 128)), "JPEG")
    inks = saved(picture("CMYK"), "JPEG")
    transform = inks.index(b"Adobe") + 11
    yield "YCCK", inks[:transform] + b"\2" + inks[transform + 1 :]
    yield "CMYK-unmarked", without_segment(inks, b"\xff\xee")
    rgb = saved(picture("RGB"), "JPEG", keep_rgb=True)
    yield "stored-RGB", rgb
    yield "stored-RGB-unmarked", without_segment(rgb, b"\xff\xee")
    plain = saved(picture("RGB"), "JPEG", subsampling=0)
    yield "YCbCr-unmarked", without_segment(plain, b"\xff\xe0")
    yield "JFIF-and-Adobe", plain[:20] + rgb[2:18] + plain[20:]
    yield "padded", plain[:20] + b"\xff\xff" + plain[20:]
    for height in (31, 32):
        # Blocks of 16 by 8 pixels are declared to be 8 by 16.
        tall = bytearray(saved(picture("RGB").resize((32, height)), "JPEG", subsampling=1))
        tall[tall.index(b"\xff\xc0") + 11] = 0x12
        yield f"440-{height}", bytes(tall)
    for turn in range(10):
        data = b"Exif\0\0" + exif(turn, "<>"[turn % 2])
        yield f"turned-{turn}", saved(picture("RGB"), "JPEG", exif=data)
    yield "grey-turned", saved(picture("L"), "JPEG", exif=b"Exif\0\0" + exif(6))
    yield "bad-exif", saved(picture("RGB"), "JPEG", exif=b"Exif\0\0MM\0*\x7f\0\0\0")


def chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def packed(samples: Any, bits: int) -> Any:
    """Rows of bytes, with the first sample in the high bits."""
    places = np.arange(bits - 1, -1, -1)
    return np.packbits((samples[..., None] >> places & 1).reshape(HEIGHT, -1), axis=1)


def png(colour_type: int, bits: int, before: bytes = b"", after: bytes = b"") -> bytes:
    rows = packed(noise({0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour_type], bits), bits)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", WIDTH, HEIGHT, bits, colour_type, 0, 0, 0))
    data = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + before + data + after + chunk(b"IEND", b"")


def palette(size: int) -> bytes:
    return np.random.default_rng(size).bytes(3 * size)


def pngs() -> Files:
    for bits in (1, 2, 4, 8):
        colours = chunk(b"PLTE", palette(1 << bits))
        yield f"grey-{bits}", png(0, bits)
        yield f"grey-{bits}-keyed", png(0, bits, chunk(b"tRNS", b"\0\1"))
        yield f"palette-{bits}", png(3, bits, colours)
        yield f"palette-{bits}-alpha", png(3, bits, colours + chunk(b"tRNS", b"\0\x80"))
    for colour_type in (2, 4, 6):
        for bits in (8, 16):
            yield f"type-{colour_type}-{bits}", png(colour_type, bits)
    yield "keyed", png(2, 8, chunk(b"tRNS", noise(3)[0, 0].astype(">u2").tobytes()))
    yield "gamma", png(2, 8, chunk(b"gAMA", struct.pack(">I", 100_000)))
    yield "icc", saved(picture("RGB"), "PNG", icc_profile=linear_profile())
    yield "turned-6", png(2, 8, chunk(b"eXIf", exif(6)))
    yield "turned-8-named", png(0, 8, chunk(b"eXIf", b"Exif\0\0" + exif(8)))
    yield "turned-7-late", png(6, 8, after=chunk(b"eXIf", exif(7, "<")))
    yield "animated", saved(picture("RGB"), "PNG", save_all=True, append_images=[picture("L")])


def tiff(samples: Any, **options: Any) -> bytes:
    out = io.BytesIO()
    tifffile.imwrite(out, samples, metadata=None, **options)
    return out.getvalue()


def tiffs() -> Files:
    for mode in ("1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK"):
        for compression in ("raw", "tiff_lzw"):
            yield f"{mode}-{compression}", saved(picture(mode), "TIFF", compression=compression)
    for compression in ("group3", "group4"):
        yield compression, saved(picture("1"), "TIFF", compression=compression)
    for compression in ("packbits", "tiff_adobe_deflate"):
        yield compression, saved(picture("RGB"), "TIFF", compression=compression)
    for mode in ("L", "RGB", "YCbCr"):
        yield f"{mode}-jpeg", saved(picture(mode), "TIFF", compression="jpeg")
        for compression in ("raw", "jpeg")[mode == "YCbCr" :]:
            options = {"compression": compression, "icc_profile": linear_profile()}
            yield f"{mode}-{compression}-icc", saved(picture(mode), "TIFF", **options)
    for turn in range(1, 9):
        yield f"turned-{turn}", saved(picture("RGB"), "TIFF", tiffinfo={ORIENTATION: turn})
    yield "white-is-zero", tiff(noise(1), photometric="miniswhite")
    yield "white-is-zero-1", tiff(noise(1) > 99, photometric="miniswhite")
    yield "premultiplied", tiff(noise(4), photometric="rgb", extrasamples=["assocalpha"])
    yield "five-channels", tiff(noise(5), photometric="rgb", extrasamples=[0, 0])
    yield "planar", tiff(noise(3).transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    planes = noise(3, 16).transpose(2, 0, 1)
    yield "planar-16", tiff(planes, photometric="rgb", planarconfig="separate", compression="zlib")
    yield "tiled", tiff(noise(3), photometric="rgb", tile=(16, 16))
    yield "predicted", tiff(noise(3), photometric="rgb", compression="zlib", predictor=True)
    yield "palette-16", tiff(noise(1), colormap=np.frombuffer(palette(512), "u2").reshape(3, 256))
    for order in "<>":
        yield f"RGB-16-{ord(order)}", tiff(noise(3, 16), photometric="rgb", byteorder=order)
    yield "RGBA-16", tiff(noise(4, 16), photometric="rgb", extrasamples=["unassalpha"])
    yield "CMYK-16", tiff(noise(4, 16), photometric="separated")
    for dtype in ("int8", "int16", "int32", "uint32", "float16", "float32", "float64"):
        yield f"{dtype}-refused", tiff(noise(1).astype(dtype))
    yield "channels-refused", tiff(noise(3), photometric="minisblack", planarconfig="contig")
    yield "PackBits-refused", saved(picture("L"), "TIFF", compression="packbits", tiffinfo={266: 2})
    yield "Lab-refused", saved(picture("LAB"), "TIFF")
    yield "YCbCr-refused", saved(picture("YCbCr"), "TIFF")
    yield "JPEG-refused", saved(picture("CMYK"), "TIFF", compression="jpeg")


def gifs() -> Files:
    for mode in ("1", "L", "P"):
        yield mode, saved(picture(mode), "GIF", interlace=False)
    yield "interlaced", saved(picture("P").resize((WIDTH, 17)), "GIF", interlace=True)
    yield "animated", saved(picture("P"), "GIF", save_all=True, append_images=[picture("L")])
    low = bytearray(saved(picture("P").resize((WIDTH, 3)), "GIF", interlace=False))
    low[low.index(b",\0\0\0\0" + struct.pack("<HH", WIDTH, 3)) + 9] |= 0x40
    yield "interlaced-refused", bytes(low)
    for name, options in (("opaque", {}), ("transparent", {"transparency": 5})):
        file = bytearray(saved(picture("P"), "GIF", interlace=False, **options))
        yield name, bytes(file)
        frame = file.index(b",\0\0\0\0" + struct.pack("<HH", WIDTH, HEIGHT))
        file[frame + 1 : frame + 5] = struct.pack("<HH", 3, 2)
        yield f"{name}-past-screen", bytes(file)
        file[6:10] = struct.pack("<HH", 25, 15)
        yield f"{name}-on-screen", bytes(file)


def bmp(bits: int, table: bytes = b"", compression: int = 0, height: int = HEIGHT) -> bytes:
    rows = np.random.default_rng(bits).bytes(HEIGHT * ((WIDTH * bits + 31) // 32 * 4))
    info = struct.pack("<IiiHHIIiiII", 40, WIDTH, height, 1, bits, compression, 0, 0, 0, 0, 0)
    start = 14 + len(info) + len(table)
    return b"BM" + struct.pack("<III", start + len(rows), 0, start) + info + table + rows


def bmps() -> Files:
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        yield mode, saved(picture(mode), "BMP")
    yield "palette-4", bmp(4, palette(22)[:64])
    yield "555", bmp(16)
    yield "565", bmp(16, struct.pack("<III", 0xF800, 0x7E0, 0x1F), 3)
    yield "masks", bmp(32, struct.pack("<III", 0xFF000000, 0xFF0000, 0xFF00), 3)
    yield "top-down", bmp(24, height=-HEIGHT)


def pixels(file: bytes) -> Any:
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB"))


if __name__ == "__main__":
    members: dict[str, Any] = {}
    for files in (jpegs, pngs, tiffs, gifs, bmps):
        for stem, file in files():
            name = f"{stem}.{files.__name__[:-1]}"
            members[name] = np.frombuffer(file, np.uint8)
            if not stem.endswith("-refused"):
                members[f"{name}.rgb"] = pixels(file)
    np.savez_compressed(sys.argv[1], **members)
