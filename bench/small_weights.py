"""Times and weighs models whose weights have 4, 8 or 16 bits.

    python bench/small_weights.py minilm memory llama --threads 1 2

minilm  MiniLM in each form that hubs publish, beside ONNX Runtime
memory  the peak memory of SmolLM2-135M with 4-bit weights, beside its file's size
llama   SmolLM2-135M with 4-bit weights and int8 rows, beside llama.cpp's Q4_0 on random weights of
        the same shape. It needs `llama-bench` on the path, built for this CPU's vectors

decoding.py races SmolLM2-135M in every form against ONNX Runtime.
"""

import argparse
import json
import logging
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
from decoders import STYLES, smollm2
from decoding import OurDecoder
from engines import OURS, Feeds, load_onnx_runtime, load_swath
from peak_memory import in_new_process, peak_megabytes
from timing import markdown_header, markdown_row, take_turns
from trained_models import MODELS, cached

PEER = "ONNX Runtime"
FORMS = ("fp16", "q4", "q4f16", "q4_int8", "bnb4", "int8")
CONTEXT, TOKENS, PROMPT = 64, 16, 256


def minilm(form: str) -> Path:
    """As ONNX Runtime's converters write it. "q4_int8" has accuracy_level 4."""

    def convert(path: Path) -> None:
        from onnxruntime.quantization import quantize_dynamic
        from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
        from onnxruntime.transformers.float16 import convert_float_to_float16

        logging.disable(logging.WARNING)  # the converters' advice
        model = onnx.load(minilm("q4") if form == "q4f16" else MODELS["minilm"].path())
        if form == "int8":
            quantize_dynamic(model, path)
        elif form.endswith("16"):
            onnx.save(convert_float_to_float16(model, keep_io_types=True), path)
        else:
            level = 4 if form == "q4_int8" else None
            quantizer = (
                MatMulBnb4Quantizer(model, MatMulBnb4Quantizer.NF4, block_size=64)
                if form == "bnb4"
                else MatMulNBitsQuantizer(
                    model, block_size=32, is_symmetric=True, accuracy_level=level
                )
            )
            quantizer.process()
            onnx.save(quantizer.model.model, path)

    return cached(f"minilm-{form}.onnx", convert)


def growth_of_run(engine: str, path: Path, feeds: Feeds) -> float:
    before = peak_megabytes()
    (load_swath if engine == OURS else load_onnx_runtime)(path, feeds, 1)()
    return peak_megabytes() - before


def growth_of_decoding(path: Path) -> float:
    before = peak_megabytes()
    decoder = OurDecoder(path, 1, None)
    for token in range(CONTEXT):
        decoder.add([token])
    return peak_megabytes() - before


def report_minilm(thread_counts: list[int], isa: str | None) -> None:
    feeds = MODELS["minilm"].samples()[0]
    exact = load_swath(MODELS["minilm"].path(), feeds, 1)()[0]
    titles = [f"Milliseconds on {threads}" for threads in thread_counts]
    print(f"Cells have {OURS} and {PEER}. Errors are relative L2 distances from float32.\n")
    print(markdown_header(["MiniLM", "Error", *titles, "Peak MB"]))
    for form in FORMS:
        path, cells = minilm(form), []
        for threads in thread_counts:
            engines = {
                OURS: load_swath(path, feeds, threads, isa),
                PEER: load_onnx_runtime(path, feeds, threads),
            }
            errors = [
                float(np.linalg.norm(run()[0] - exact) / np.linalg.norm(exact))
                for run in engines.values()
            ]
            if not errors[0] <= 1.1 * errors[1]:
                raise SystemExit(f"{form}: Swath is too far from the float model: {errors}")
            times = take_turns(engines, rounds=5, rest_seconds=0.05 if threads > 1 else 0)
            cells.append(f"{times[OURS]:.1f}, {times[PEER]:.1f}: {times[PEER] / times[OURS]:.2f}x")
        peaks = [f"{in_new_process(growth_of_run, name, path, feeds):.0f}" for name in (OURS, PEER)]
        distances = ", ".join(f"{error:.4f}" for error in errors)
        print(markdown_row([form, distances, *cells, ", ".join(peaks)]), flush=True)


def report_memory() -> None:
    print(
        markdown_header(["SmolLM2-135M in 4 bits", "File, MB", "Peak with the cache, MB", "Ratio"])
    )
    for style in STYLES:
        path = smollm2(style, "q4")
        size = sum(file.stat().st_size for file in path.parent.glob("model.onnx*")) / 2**20
        peak = in_new_process(growth_of_decoding, path)
        print(markdown_row([style, f"{size:.0f}", f"{peak:.0f}", f"{peak / size:.2f}"]), flush=True)


def write_gguf(path: Path) -> None:
    """All its matrices are Q4_0, and the table of embeddings is tied, as in the ONNX file."""
    import gguf

    layers, width, hidden, kv_width, vocabulary = 30, 576, 1536, 192, 49152
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(8192)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(9)
    writer.add_head_count_kv(3)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(vocabulary)
    writer.add_tokenizer_model("none")
    shapes = {"attn_q": (width, width), "attn_k": (kv_width, width), "attn_v": (kv_width, width)}
    shapes |= {"attn_output": (width, width), "ffn_down": (width, hidden)}
    shapes |= {"ffn_gate": (hidden, width), "ffn_up": (hidden, width)}
    matrices = {f"blk.{i}.{name}": shape for i in range(layers) for name, shape in shapes.items()}
    norms = [f"blk.{i}.{name}_norm" for i in range(layers) for name in ("attn", "ffn")]
    random = np.random.default_rng(0)
    for name, (rows, depth) in {"token_embd": (vocabulary, width), **matrices}.items():
        # A block is a float16 scale and 32 levels.
        blocks = random.integers(0, 256, (rows, depth // 32, 18), np.uint8)
        blocks[..., :2] = np.array([0.004], np.float16).view(np.uint8)
        kind = gguf.GGMLQuantizationType.Q4_0
        writer.add_tensor(f"{name}.weight", blocks.reshape(rows, -1), raw_dtype=kind)
    for name in [*norms, "output_norm"]:
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_speed(threads: int, prompt: int, tokens: int, context: int) -> float:
    options = {"-t": threads, "-p": prompt, "-n": tokens, "-d": context, "-r": 2, "-o": "json"}
    command = ["llama-bench", "-m", str(cached("smollm2-random-q4_0.gguf", write_gguf))]
    command += [str(word) for option in options.items() for word in option]
    result = subprocess.run(command, check=True, capture_output=True)
    return max(json.loads(result.stdout)[0]["samples_ts"])


def our_speed(decoder: OurDecoder, prompt: int, tokens: int, context: int) -> float:
    """Tokens a second as `llama_speed` has them: the better of two passes."""
    speeds = []
    for _ in range(2):
        decoder.reset()
        if context:
            decoder.add(list(range(context)))
        start = time.perf_counter()
        for ids in [list(range(prompt))] if prompt else [[i] for i in range(tokens)]:
            decoder.add(ids)
        speeds.append((prompt + tokens) / (time.perf_counter() - start))
    return max(speeds)


def report_llama(thread_counts: list[int], isa: str | None) -> None:
    jobs = {f"Decoding at {length}": (0, TOKENS, length) for length in (CONTEXT, 1024)}
    jobs[f"Prompt of {PROMPT}"] = (PROMPT, 0, 0)
    print(f"Cells have the tokens a second of {OURS} and of llama.cpp.\n")
    print(markdown_header(["Threads", *jobs]))
    for threads in thread_counts:
        decoder, cells = OurDecoder(smollm2("fused", "q4"), threads, isa), []
        for job in jobs.values():
            turns = [(our_speed(decoder, *job), llama_speed(threads, *job)) for _ in range(3)]
            ours, theirs = map(statistics.median, zip(*turns, strict=True))
            cells.append(f"{ours:.0f}, {theirs:.0f}: {ours / theirs:.2f}x")
        print(markdown_row([threads, *cells]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reports", nargs="+", choices=["minilm", "memory", "llama"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--isa", help="cap Swath's tier, such as avx2; the peers are not capped")
    arguments = parser.parse_args()
    for report in arguments.reports:
        if report == "memory":
            report_memory()
        else:
            (report_minilm if report == "minilm" else report_llama)(
                arguments.threads, arguments.isa
            )
        print()


if __name__ == "__main__":
    main()
