"""SmolLM2-135M and Whisper-tiny as ONNX files, in the forms that people download.

The hub has only their weights, so each file is made on first use by the tool that publishers use.
"spelled" is Optimum's export, in ONNX's plain operators, and "fused" is that of onnxruntime-genai's
builder, with GroupQueryAttention.

    swath.Model(smollm2("fused", "q4"))
"""

import site
import subprocess
import venv
from pathlib import Path

from trained_models import CACHE, cached

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"
STYLES = ("fused", "spelled")
PRECISIONS = ("f32", "f16", "int8", "q4")


def run_tool(requirements: list[str], module: str, *arguments: object) -> None:
    """The exporters need different releases of `transformers`, so each gets an environment of its
    own, on top of this one and its PyTorch."""

    def install(folder: Path) -> None:
        venv.create(folder, symlinks=True)
        (next(folder.glob("lib/*/site-packages")) / "base.pth").write_text(
            site.getsitepackages()[0]
        )
        pip = [str(folder / "bin/python"), "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, *requirements], check=True)

    python = cached(f"tools/{requirements[0]}", install) / "bin/python"
    # PyTorch comes first, since it may need a newer C++ library than the system's.
    program = (
        f"import torch, runpy; runpy.run_module({module!r}, run_name='__main__', alter_sys=True)"
    )
    subprocess.run([python, "-c", program, *map(str, arguments)], check=True)


def export_with_optimum(repository: str, task: str, folder: Path) -> None:
    options = ["--model", repository, "--task", task, "--cache_dir", CACHE / "hub"]
    run_tool(["optimum-onnx==0.1.0"], "optimum.exporters.onnx", *options, folder)


def build_with_genai(precision: str, folder: Path) -> None:
    options = ["-m", SMOLLM2, "-o", folder, "-p", precision, "-e", "cpu", "-c", CACHE / "hub"]
    options += ["--extra_options", "hf_token=false"]
    requirements = ["onnxruntime-genai==0.18.0", "transformers>=5", "onnx-ir"]
    run_tool(requirements, "onnxruntime_genai.models.builder", *options)


def convert(source: Path, precision: str, target: Path) -> None:
    """With ONNX Runtime's own converters."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers.float16 import convert_float_to_float16

    target.parent.mkdir()
    if precision == "int8":
        quantize_dynamic(
            source, target, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT}
        )
    elif precision == "f16":
        onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=False), target)
    else:
        quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
        quantizer.process()
        onnx.save(quantizer.model.model, target)


def smollm2(style: str, precision: str) -> Path:
    def make(folder: Path) -> None:
        # ONNX Runtime cannot decode with the builder's own float16 file for CPUs.
        if style == "fused" and precision in ("f32", "q4"):
            build_with_genai({"f32": "fp32", "q4": "int4"}[precision], folder)
        elif precision == "f32":
            export_with_optimum(SMOLLM2, "text-generation-with-past", folder)
        else:
            convert(smollm2(style, "f32"), precision, folder / "model.onnx")

    return cached(f"smollm2/{style}_{precision}", make) / "model.onnx"


def whisper(part: str) -> Path:
    """The part is "encoder_model" or "decoder_model_merged"."""

    def make(folder: Path) -> None:
        export_with_optimum(WHISPER, "automatic-speech-recognition-with-past", folder)

    return cached("whisper-tiny", make) / f"{part}.onnx"
