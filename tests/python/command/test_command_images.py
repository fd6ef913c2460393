"""Reading image files, and turning them into a model's input."""

import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from onnx import TensorProto
from PIL import Image, ImageOps

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
PLAIN = ["--scale", 1, "--mean", 0, "--std", 1]


@pytest.fixture(scope="module")
def photo():
    return Image.fromarray(skimage.data.astronaut()[40:301:3, 100:401:3])


@pytest.fixture
def fed(swath, model):
    """What a model with that input is given for a file."""

    def run(path, *flags, shape=(1, "h", "w", 3), dtype=TensorProto.UINT8):
        swath("run", model(shape, dtype), path, "-o", "fed.npy", *flags)
        return np.load("fed.npy")

    return run


def distance(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).max()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *[("a.png", mode, {}) for mode in ["RGB", "RGBA", "L", "LA", "P", "1"]],
        ("a.png", "P", {"transparency": 3}),
        *[("a.jpg", mode, {}) for mode in ["RGB", "L", "CMYK"]],
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.jpg", "RGB", {"subsampling": 0, "restart_marker_rows": 1, "comment": "hello"}),
        ("misnamed.png", "RGB", {"format": "JPEG"}),
        ("größe 猫.PNG", "RGB", {}),
    ],
)
def test_reads_what_pillow_reads(fed, photo, name, mode, options):
    photo.convert(mode).save(name, **options)
    expected = Image.open(name).convert("RGBA").convert("RGB")
    assert distance(fed(name)[0], expected) <= (0 if name == "a.png" else 2)
    grey = Image.open(name)
    grey.draft("L", None)  # a colour JPEG holds its own grey plane
    assert distance(fed(name, shape=(1, 1, "h", "w"))[0, 0], grey.convert("RGBA").convert("L")) <= 2


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bit_levels_are_scaled(fed, rng, channels):
    levels = rng.integers(65536, size=(5, 7, channels), dtype=np.uint16)
    cv2.imwrite("a.png", levels)
    rgb = np.broadcast_to(levels[..., 2::-1], (5, 7, 3))
    assert distance(fed("a.png")[0], rgb / 257) <= 0.5


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(fed, photo, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo.save(name, exif=exif)
    assert distance(fed(name)[0], ImageOps.exif_transpose(Image.open(name))) <= 2


def test_orientation_6_turns_clockwise(fed):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.array([[1, 2, 3], [4, 5, 6]], np.uint8)).save("a.png", exif=exif)
    assert fed("a.png", shape=(1, 1, "h", "w"))[0, 0].tolist() == [[4, 1], [5, 2], [6, 3]]


def png_file(width, height, rows, *, interlaced=False, extra=()):
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, interlaced)
    chunks = [b"IHDR" + header, *extra, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def test_interlaced_png_with_a_gamma(fed):
    passes = bytes([0, 10, 0, 20, 0, 30, 40])
    gamma = b"gAMA" + struct.pack(">I", 45455)
    Path("a.png").write_bytes(png_file(2, 2, passes, interlaced=True, extra=[gamma]))
    assert fed("a.png", shape=(1, 1, 2, 2)).tolist() == [[[[10, 20], [30, 40]]]]


def test_default_steps_and_their_note(swath, model, photo):
    photo.resize((96, 64)).save("a.png")
    note = swath("run", model((1, 3, 32, 32)), "a.png", "-o", "y.npy").stderr
    levels = np.asarray(Image.open("a.png").resize((48, 32), Image.BILINEAR))[:, 8:40]
    expected = ((levels / 255 - MEAN) / STD).transpose(2, 0, 1)
    assert distance(np.load("y.npy")[0], expected) < 1.5 / 255 / STD.min()
    for step in ["32 x 32 with antialiasing", "centre crop", "NCHW", "mean 0.485,0.456,0.406"]:
        assert step in note


def test_flags_change_each_step(fed, photo):
    photo.save("a.png")
    levels = np.asarray(photo)

    def given(*flags, shape=(1, 20, 30, 3)):
        return fed("a.png", *flags, shape=shape, dtype=TensorProto.FLOAT)[0]

    stretch = ["--fit", "stretch", *PLAIN]
    smooth = photo.resize((30, 20), Image.BILINEAR)
    assert distance(given(*stretch), smooth) < 1.5
    assert distance(given(*stretch, "--size", "20,30", shape=(1, "h", "w", 3)), smooth) < 1.5
    assert distance(given(*stretch, "--bgr")[..., ::-1], smooth) < 1.5
    assert distance(given(*stretch, "--no-antialias"), cv2.resize(levels, (30, 20))) < 1.5
    nearest = photo.resize((30, 20), Image.NEAREST)
    assert distance(given(*stretch, "--interpolation", "nearest"), nearest) == 0
    assert not given("--fit", "letterbox", *PLAIN)[:, :3].any()
    assert distance(given("--crop-fraction", 0.5), given()) > 1

    normalised = given("--scale", 2, "--mean", "-1,2,3", "--std", 4, "--layout", "NHWC", shape=None)
    assert distance(normalised, (levels * 2.0 - [-1, 2, 3]) / 4) < 1e-4
    assert distance(given("--bgr")[..., ::-1], given()) < 1e-5


@pytest.mark.parametrize(
    ("declared", "given"),
    [
        (("n", 3, "h", "w"), (1, 3, 20, 40)),
        ((1, 3, 10, "w"), (1, 3, 10, 20)),
        ((1, "h", 10, 1), (1, 5, 10, 1)),
        ((3, 8, 8), (3, 8, 8)),
        ((8, 8, 3), (8, 8, 3)),
    ],
)
def test_size_and_layout_come_from_the_model(fed, declared, given):
    Image.new("RGB", (40, 20)).save("a.png")
    assert fed("a.png", shape=declared, dtype=TensorProto.FLOAT16).shape == given


def test_an_input_that_is_no_image(swath, model, photo):
    photo.save("a.png")
    assert "give a .npy file" in swath.refusal("run", model((1, 128)), "a.png")


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_damaged_images_are_refused(swath, model, photo, name):
    photo.save(name)
    whole = Path(name).read_bytes()
    for length in [0, 1, 20, len(whole) // 2]:
        Path(name).write_bytes(whole[:length])
        assert swath.refusal("run", model(), name).startswith(f"swath: {name}: ")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.npy"])
def test_mutated_files_end_in_an_answer_or_an_error(swath, model, photo, rng, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    if name == "a.npy":
        np.save(name, np.zeros((2, 3), np.float32))
    else:
        photo.resize((16, 16)).save(name, exif=exif)
    Path("many").mkdir()
    for index in range(300):
        data = np.fromfile(name, np.uint8)
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        data.tofile(f"many/{index}{name}")
    done = swath("run", model(), "many", "--json", "--max-pixels", 100_000, status=1)
    assert len(done.stdout.splitlines()) + done.stderr.count("swath: many/") == 300


def test_the_pixel_limit(swath, model, photo):
    Path("huge.png").write_bytes(png_file(100_000, 100_000, b"\0"))
    assert "100000 x 100000, which is over the limit" in swath.refusal("run", model(), "huge.png")
    photo.save("a.jpg")
    assert "--max-pixels" in swath.refusal("run", model(), "a.jpg", "--max-pixels", 99)
    assert "--max-pixels" in swath.refusal("run", model(), "a.jpg", "--size", 100_000)
