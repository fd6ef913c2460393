"""Generates text with SmolLM2-135M, in a session and in ONNX Runtime.

    python bench/decoding.py --styles fused --precisions f32 q4 --threads 1 2

Both engines read the same prompt, and then take turns at adding tokens. ONNX Runtime is given its
fastest way: where the file allows it, one buffer serves as both past and present. In float32 both
must choose the same tokens. Otherwise the logits must be close, on average over the prompt.
"""

import argparse
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
from decoders import PRECISIONS, SMOLLM2, STYLES, smollm2
from engines import Feeds, onnx_runtime_session
from numpy.typing import NDArray
from timing import markdown_header, markdown_row
from trained_models import from_hub

import swath as sw

PROMPT = 256
ROUNDS, TOKENS_IN_A_ROUND = 5, 6
KV_HEADS, HEAD_SIZE = 3, 64


def feeds_for(names: set[str], past: int, ids: list[int]) -> Feeds:
    feeds = {
        "input_ids": np.array([ids]),
        "attention_mask": np.ones((1, past + len(ids)), np.int64),
        "position_ids": np.arange(past, past + len(ids))[None],
    }
    return {name: array for name, array in feeds.items() if name in names}


class Decoder(Protocol):
    def reset(self) -> None: ...
    def add(self, ids: list[int]) -> NDArray[Any]:
        """The logits that follow each of them."""


class OurDecoder:
    def __init__(self, path: Path, threads: int, isa: str | None) -> None:
        self.session = sw.Model(path, context=sw.Context(threads, isa)).session()
        self.names = {value.name for value in self.session.inputs}

    def reset(self) -> None:
        self.session.reset()

    def add(self, ids: list[int]) -> NDArray[Any]:
        return self.session.run(feeds_for(self.names, self.session.length, ids))["logits"][0]


class PeerDecoder:
    """With `room`, the cache has that many positions from the start, and is written in place."""

    def __init__(self, path: Path, threads: int, room: int) -> None:
        self.session = onnx_runtime_session(path, threads)
        inputs = {value.name: value.type for value in self.session.get_inputs()}
        self.names = set(inputs)
        self.pasts = [name for name in inputs if name.startswith("past_key_values.")]
        self.presents = [name.replace("past_key_values", "present") for name in self.pasts]
        self.dtype = np.float16 if "16" in inputs[self.pasts[0]] else np.float32
        self.room = room
        self.length = 0
        self.cache = self.empty_cache()
        self.binding = self.session.io_binding()
        for past, present, array in zip(self.pasts, self.presents, self.cache, strict=True):
            if room:
                value = onnxruntime.OrtValue.ortvalue_from_numpy(array)
                self.binding.bind_ortvalue_input(past, value)
                self.binding.bind_ortvalue_output(present, value)

    def empty_cache(self) -> list[NDArray[Any]]:
        return [np.zeros((1, KV_HEADS, self.room, HEAD_SIZE), self.dtype) for _ in self.pasts]

    def reset(self) -> None:
        self.length = 0
        if not self.room:
            self.cache = self.empty_cache()

    def add(self, ids: list[int]) -> NDArray[Any]:
        feeds = feeds_for(self.names, self.length, ids)
        self.length += len(ids)
        if not self.room:
            feeds |= dict(zip(self.pasts, self.cache, strict=True))
            logits, *self.cache = self.session.run(["logits", *self.presents], feeds)
            return logits[0]
        for name, array in feeds.items():
            self.binding.bind_cpu_input(name, array)
        self.binding.bind_output("logits")
        self.session.run_with_iobinding(self.binding)
        return self.binding.get_outputs_as_ortvaluevector()[len(self.pasts)].numpy()[0]


def sample_text() -> list[int]:
    from tokenizers import Tokenizer

    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
    return list(Tokenizer.from_file(str(from_hub(SMOLLM2, "tokenizer.json"))).encode(page).ids)


def time_prompt(decoders: list[Decoder], ids: list[int], rest: float) -> list[float]:
    """Each decoder's median, in milliseconds. The first round prepares."""
    samples: list[list[float]] = [[] for _ in decoders]
    for _ in range(4):
        for decoder, times in zip(decoders, samples, strict=True):
            time.sleep(rest)
            decoder.reset()
            start = time.perf_counter()
            decoder.add(ids)
            times.append(1e3 * (time.perf_counter() - start))
    return [statistics.median(times[1:]) for times in samples]


def time_tokens(
    decoders: list[Decoder], ids: list[int], is_exact: bool, rest: float
) -> list[float]:
    """Each decoder's tokens a second, around a context as long as `ids`."""
    logits = []
    for decoder in decoders:
        decoder.reset()
        logits.append(decoder.add(ids[: -ROUNDS * TOKENS_IN_A_ROUND // 2]))
    # Rounding activations to int8 sends a few tokens far from the float model, in either engine.
    each = [np.corrcoef(*pair)[0, 1] for pair in zip(*logits, strict=True)]
    likeness = min(each) if is_exact else statistics.mean(each)
    assert likeness > (0.999999 if is_exact else 0.9), f"the logits correlate by only {likeness}"
    texts = [[int(rows[-1].argmax())] for rows in logits]
    samples: list[list[float]] = [[] for _ in decoders]
    for _ in range(ROUNDS):
        for decoder, text, times in zip(decoders, texts, samples, strict=True):
            time.sleep(rest)
            for _ in range(TOKENS_IN_A_ROUND):
                start = time.perf_counter()
                row = decoder.add(text[-1:])
                times.append(time.perf_counter() - start)
                text.append(int(row.argmax()))
    assert not is_exact or texts[0] == texts[1], f"the tokens differ: {texts}"
    return [1 / statistics.median(times) for times in samples]


def memory_bandwidth(threads: int) -> float:
    """In GB/s, as NumPy reads an array that is far larger than the caches."""
    parts = np.ones((threads, (128 << 20) // threads), np.float32)
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(5):
            start = time.perf_counter()
            list(pool.map(np.max, parts))
            times.append(time.perf_counter() - start)
    return parts.nbytes / statistics.median(times) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--styles", nargs="+", choices=STYLES, default=STYLES)
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--contexts", nargs="*", type=int, default=[64, 1024])
    parser.add_argument("--no-prompt", action="store_true", help="leave out the prompt's time")
    parser.add_argument("--isa")
    args = parser.parse_args()
    text = sample_text()

    titles = [f"Tokens/s at {length}" for length in args.contexts]
    titles += [] if args.no_prompt else [f"Prompt of {PROMPT}, ms"]
    print("Each cell has Swath, ONNX Runtime, and how many times as fast Swath is.\n")
    print(markdown_header(["File", "Threads", *titles]))
    for style in args.styles:
        for precision in args.precisions:
            for threads in args.threads:
                path = smollm2(style, precision)
                room = max([PROMPT, *args.contexts]) + 32 if style == "fused" else 0
                decoders: list[Decoder] = [
                    OurDecoder(path, threads, args.isa),
                    PeerDecoder(path, threads, room),
                ]
                rest = 0.05 if threads > 1 else 0
                cells = []
                for length in args.contexts:
                    ours, theirs = time_tokens(decoders, text[:length], precision == "f32", rest)
                    cells.append(f"{ours:.0f}, {theirs:.0f}, {ours / theirs:.2f}")
                if not args.no_prompt:
                    ours, theirs = time_prompt(decoders, text[:PROMPT], rest)
                    cells.append(f"{ours:.0f}, {theirs:.0f}, {theirs / ours:.2f}")
                print(markdown_row([f"{style} {precision}", threads, *cells]), flush=True)
    for threads in args.threads:
        print(f"\nMemory on {threads} threads: {memory_bandwidth(threads):.0f} GB/s")


if __name__ == "__main__":
    main()
