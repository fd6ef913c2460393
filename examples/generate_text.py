"""Answers a question with a language model, a token at a time.

    pip install tokenizers
    python examples/generate_text.py FOLDER "Why is the sky blue?"

FOLDER holds `model.onnx` and `tokenizer.json`, as Optimum and onnxruntime-genai's builder write
them. The question is put in the form that SmolLM2 and Qwen expect.
"""

import argparse
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import swath as sw


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("question")
    parser.add_argument("--tokens", type=int, default=200, help="the longest answer")
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    session = sw.Model(args.folder / "model.onnx").session()
    prompt = f"<|im_start|>user\n{args.question}<|im_end|>\n<|im_start|>assistant\n"
    ids, stream = tokenizer.encode(prompt).ids, DecodeStream(skip_special_tokens=True)
    for _ in range(args.tokens):
        total = session.length + len(ids)
        feeds = {
            "input_ids": [ids],
            "attention_mask": np.ones((1, total), np.int64),
            "position_ids": np.arange(session.length, total)[None],
        }
        logits = session.run({value.name: feeds[value.name] for value in session.inputs})["logits"]
        ids = [int(logits[0, -1].argmax())]
        if ids[0] == tokenizer.token_to_id("<|im_end|>"):
            break
        print(stream.step(tokenizer, ids[0]) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
