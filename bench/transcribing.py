"""Transcribes 30 seconds of speech with Whisper-tiny, in Swath and in ONNX Runtime.

    python bench/transcribing.py --threads 1 2

Both must give the same tokens. Peak memory is that of a process that does nothing else.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from decoders import whisper
from engines import Feeds, onnx_runtime_session
from numpy.typing import NDArray
from peak_memory import in_new_process, peak_megabytes
from timing import markdown_header, markdown_row, take_turns
from trained_models import cached, recording

# Start, English, transcribe, no timestamps.
OPENING = [50258, 50259, 50359, 50363]
END, MOST_TOKENS = 50257, 120
Transcriber = Callable[[], list[int]]


def speech() -> NDArray[np.float32]:
    """The log-mel spectrogram of a recorded conversation."""

    def compute(path: Path) -> None:
        from transformers import WhisperFeatureExtractor

        features = WhisperFeatureExtractor()(recording(), sampling_rate=16000, return_tensors="np")
        np.save(path, features["input_features"])

    return np.asarray(np.load(cached("whisper-features.npy", compute)), np.float32)


def greedy(decode: Callable[[Feeds], NDArray[Any]], sound: NDArray[Any]) -> list[int]:
    tokens: list[int] = []
    while len(tokens) < MOST_TOKENS and END not in tokens[-1:]:
        feeds = {
            "input_ids": np.array([tokens[-1:] or OPENING]),
            "encoder_hidden_states": sound,
            "use_cache_branch": np.array([bool(tokens)]),
        }
        tokens.append(int(decode(feeds)[0, -1].argmax()))
    return tokens


def load_swath(threads: int) -> Transcriber:
    import swath as sw

    context, features = sw.Context(threads), speech()
    encoder = sw.Model(whisper("encoder_model"), context=context)
    session = sw.Model(whisper("decoder_model_merged"), context=context).session()

    def transcribe() -> list[int]:
        session.reset()
        sound = encoder.run({"input_features": features})["last_hidden_state"]
        return greedy(lambda feeds: session.run(feeds)["logits"], sound)

    return transcribe


def load_onnx_runtime(threads: int) -> Transcriber:
    features = speech()
    encoder = onnx_runtime_session(whisper("encoder_model"), threads)
    decoder = onnx_runtime_session(whisper("decoder_model_merged"), threads)
    pasts = [
        value.name.replace("present", "past_key_values") for value in decoder.get_outputs()[1:]
    ]

    def transcribe() -> list[int]:
        cache = {name: np.zeros((1, 6, 0, 64), np.float32) for name in pasts}

        def decode(feeds: Feeds) -> NDArray[Any]:
            logits, *presents = decoder.run(None, feeds | cache)
            cache.update((name, x) for name, x in zip(pasts, presents, strict=True) if x.size)
            return logits

        return greedy(decode, encoder.run(None, {"input_features": features})[0])

    return transcribe


ENGINES = {"Swath": load_swath, "ONNX Runtime": load_onnx_runtime}


def peak_of_transcribing(engine: str, threads: int) -> float:
    ENGINES[engine](threads)()
    return peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    args = parser.parse_args()

    titles = [f"{name}, {unit}" for unit in ("ms", "MB") for name in ENGINES]
    print(markdown_header(["Threads", "Tokens", *titles]))
    for threads in args.threads:
        engines = {name: load(threads) for name, load in ENGINES.items()}
        ours, theirs = (transcribe() for transcribe in engines.values())
        assert ours == theirs, f"the tokens differ: {ours} and {theirs}"
        times = take_turns(engines, rounds=3, rest_seconds=0.05 if threads > 1 else 0)
        peaks = [in_new_process(peak_of_transcribing, name, threads) for name in ENGINES]
        figures = [*times.values(), *peaks]
        print(markdown_row([threads, len(ours), *(f"{figure:.0f}" for figure in figures)]))


if __name__ == "__main__":
    main()
