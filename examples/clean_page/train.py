"""Trains the demo's network on synthetic pages, in about two minutes on one core.

    python examples/clean_page/train.py

Writes cleaner.onnx and page.png, the page that the demo pretends to photograph, beside this file.
Needs PyTorch, Pillow, SciPy, and Matplotlib for its fonts.
"""

import textwrap
from pathlib import Path
from typing import Any, TypeAlias

import matplotlib
import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from torch import Tensor, nn

HERE = Path(__file__).resolve().parent
FONT_FOLDER = Path(matplotlib.get_data_path()) / "fonts/ttf"
FONTS = ["DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "DejaVuSerif-Italic"]
FONTS += ["STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic", "cmr10", "cmss10"]
PAGES, PAGE_SIDE, CROP_SIDE, BATCH, STEPS = 600, 192, 48, 12, 8000
TEXT = (
    "A swath is the strip that one sweep of the scythe cuts, or that a satellite sees in one pass "
    "over the ground. Fast kernels work the same way: they take a band of the picture that fits in "
    "the cache, finish it, and move on.\n"
    "This page was bent by a wide lens, held a little askew, and lit from one side with a shadow "
    "falling across it. A remap has made its lines straight again, and a network of a few thousand "
    "weights has told the ink from the paper.\n"
    "Pooling remembers where each maximum came from, so that unpooling can put it back: "
    "0 1 2 3 4 5 6 7 8 9."
)

Picture: TypeAlias = NDArray[np.float64]


def font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_FOLDER / f"{name}.ttf", size)


def random_ink(rng: np.random.Generator) -> Picture:
    """Lines of words and a few rules; 1 where a pixel is all ink."""
    side = 2 * PAGE_SIDE
    page = Image.new("L", (side, side))
    draw = ImageDraw.Draw(page)
    face = font(rng.choice(FONTS), int(20 * 4 ** rng.random() ** 1.5))
    for top in range(0, side, int(face.size * rng.uniform(1.1, 1.8))):
        if rng.random() < 0.85:
            line = " ".join(rng.choice(TEXT.split(), rng.integers(1, 12)))
            draw.text((rng.integers(-20, 40), top), line.title() if top % 3 else line, 255, face)
    for _ in range(rng.integers(3)):
        draw.line(rng.uniform(0, side, 4).tolist(), 255, int(rng.integers(2, 7)))
    page = page.rotate(rng.normal(0, 4), Image.Resampling.BICUBIC).reduce(2)
    return np.asarray(page) / 255 * (rng.random() > 0.06)


def photograph(ink: Picture, rng: np.random.Generator) -> Picture:
    """Faded ink with the back of the sheet showing through, uneven light, blur and noise."""

    def field(cells: int) -> Picture:
        return ndimage.zoom(rng.normal(size=(cells, cells)), PAGE_SIDE / cells, order=2)

    back = ndimage.gaussian_filter(random_ink(rng)[:, ::-1], 1.5) * rng.uniform(0, 0.1)
    sheet = (1 - ink * rng.uniform(0.45, 0.95)) * (1 - back)
    shadow = ndimage.gaussian_filter((field(3) > 0.3) * rng.uniform(0, 0.6), rng.uniform(1, 12))
    light = rng.uniform(0.4, 1) * np.exp(0.15 * field(3)) * (1 - shadow)
    blurred = ndimage.gaussian_filter(sheet * light, rng.uniform(0.1, 1))
    grain = ndimage.gaussian_filter(rng.normal(size=ink.shape), rng.uniform(0, 0.7))
    return np.clip(blurred + grain * rng.uniform(0, 0.035) * np.sqrt(light), 0, 1)


def darkness(photo: Tensor) -> Tensor:
    """How much darker each pixel is than the paper around it. This part has no weights.

    Spreading the light and then the dark closes over strokes, and leaves a shadow's edge in place.
    """

    def spread(x: Tensor) -> Tensor:
        return F.max_pool2d(F.max_pool2d(x, (17, 1), 1, (8, 0)), (1, 17), 1, (0, 8))

    paper = -spread(-spread(photo))
    return (paper - photo) / (paper + 0.03)


# PyTorch's exporter has no uneven padding within a convolution and no unpooling, and it converts
# pooling's indices. These three write the plain ONNX nodes.


class ExportedStem(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return F.conv2d(F.pad(x, (1, 2, 1, 2)), weight, bias, stride=2)

    @staticmethod
    def symbolic(graph: Any, *inputs: Any) -> Any:
        return graph.op("Conv", *inputs, pads_i=[1, 1, 2, 2], strides_i=[2, 2])


class ExportedPool(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor) -> Any:
        return F.max_pool2d(x, 2, return_indices=True)

    @staticmethod
    def symbolic(graph: Any, x: Any) -> Any:
        return graph.op("MaxPool", x, kernel_shape_i=[2, 2], strides_i=[2, 2], outputs=2)


class ExportedUnpool(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, indices: Tensor) -> Tensor:
        return F.interpolate(x, scale_factor=2)  # the exporter needs only the shape

    @staticmethod
    def symbolic(graph: Any, x: Any, indices: Any) -> Any:
        return graph.op("MaxUnpool", x, indices, kernel_shape_i=[2, 2], strides_i=[2, 2])


class Separable(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.pointwise = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.pointwise(self.depthwise(x)))


class InkFinder(nn.Module):
    """From `darkness` to the logit of ink. Each side must be a multiple of 8."""

    def __init__(self, channels: int = 16) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, channels, 5, stride=2)
        self.encoder = nn.ModuleList(Separable(channels) for _ in range(2))
        self.middle = Separable(channels)
        self.decoder = nn.ModuleList(Separable(channels) for _ in range(2))
        self.mix = nn.Conv2d(channels, channels, 1)
        self.head = nn.ConvTranspose2d(channels, 1, 2, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        exporting = torch.onnx.is_in_onnx_export()
        stem = x, self.stem.weight, self.stem.bias
        x = ExportedStem.apply(*stem) if exporting else ExportedStem.forward(None, *stem)
        x = detail = F.relu(x)
        places = []
        for layer in self.encoder:
            x = layer(x)
            x, indices = ExportedPool.apply(x) if exporting else ExportedPool.forward(None, x)
            places.append(indices)
        x = self.middle(x)
        for layer in self.decoder:
            indices = places.pop()
            x = ExportedUnpool.apply(x, indices) if exporting else F.max_unpool2d(x, indices, 2)
            x = layer(x)
        return 8 * self.head(F.relu(self.mix(x + detail)))


class Cleaner(nn.Module):
    """Grey levels from 0 to 1 in; 0 for ink and 1 for paper out."""

    def __init__(self, finder: InkFinder) -> None:
        super().__init__()
        self.net = finder

    def forward(self, photo: Tensor) -> Tensor:
        return torch.sigmoid(-self.net(darkness(photo)))


def train(rng: np.random.Generator) -> InkFinder:
    inks = [random_ink(rng) for _ in range(PAGES)]
    photos = torch.tensor(np.stack([photograph(ink, rng) for ink in inks])[:, None]).float()
    pairs = torch.cat([darkness(photos), torch.tensor(np.stack(inks)[:, None]).float()], 1)

    finder = InkFinder().to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(finder.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=STEPS)
    for step in range(STEPS):
        corners = rng.integers(
            [PAGES, PAGE_SIDE - CROP_SIDE, PAGE_SIDE - CROP_SIDE], size=(BATCH, 3)
        )
        batch = torch.stack(
            [pairs[page, :, y : y + CROP_SIDE, x : x + CROP_SIDE] for page, y, x in corners]
        )
        loss = F.binary_cross_entropy_with_logits(finder(batch[:, :1]), batch[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
    return finder


def demo_page() -> Image.Image:
    page = Image.new("L", (640, 480), 255)
    draw = ImageDraw.Draw(page)
    draw.text((48, 34), "Swath", 0, font("DejaVuSerif-Bold", 40))
    draw.line([48, 90, 592, 90], 0, 2)
    body = "\n\n".join(textwrap.fill(paragraph, 58) for paragraph in TEXT.split("\n"))
    draw.multiline_text((48, 108), body, 0, font("DejaVuSerif", 17), spacing=10)
    return page.point(lambda level: level // 16 * 17)  # sixteen levels make a smaller file


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    demo_page().save(HERE / "page.png", optimize=True)
    sides = {2: "height", 3: "width"}
    torch.onnx.export(
        Cleaner(train(np.random.default_rng(0))).eval(),
        (torch.rand(1, 1, 64, 64),),
        HERE / "cleaner.onnx",
        input_names=["photo"],
        output_names=["page"],
        dynamic_axes={"photo": sides, "page": sides},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
