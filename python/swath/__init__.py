"""Swath: fast neural-network and image operators for Arm and x86 CPUs.

`Model` runs ONNX files, and the functions work on NumPy arrays. An image is HW or HWC, and its size
is (height, width). A refused array, option or file raises `Error`. These arguments mean the same
wherever they appear:

- `context` is the `Context` to run on. The default one follows the environment variables
  `SWATH_THREADS` and `SWATH_ISA`.
- `out` is a writable array of the result's type and shape, which is filled and returned.
- `layout` is `NCHW` or `NHWC`, and says where the channels of a batch of feature maps are.
- `stride`, `dilation` and a pool's `kernel` are a number, or one for each spatial axis.
- `padding` is a number, a number or a (before, after) pair for each spatial axis, or one of
  `valid`, `same_upper` and `same_lower`.
- `activation` is a name, `(name, alpha)` or `(name, alpha, beta)`, as `activate` lists them.
- A quantization is `(scale, zero_point)`, where q stands for `scale * (q - zero_point)`.
"""

from swath._swath import *  # noqa: F403
from swath._swath import __version__ as __version__
