"""Speaks a sentence with a Piper voice, into a WAV file.

    pip install huggingface_hub piper-tts
    python examples/speak.py "The river rose during the night." river.wav

The voice comes from Hugging Face. Only the phonemizer is used from the `piper-tts` package.
"""

import argparse
import json
import wave
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from piper.phoneme_ids import phonemes_to_ids
from piper.phonemize_espeak import EspeakPhonemizer

import swath as sw

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def main() -> None:
    parser = argparse.ArgumentParser(description="Speaks a sentence into a WAV file.")
    parser.add_argument("text")
    parser.add_argument("output")
    parser.add_argument("--voice", help="a voice's .onnx file, with its .onnx.json beside it")
    arguments = parser.parse_args()
    path, settings_path = (
        arguments.voice + end
        if arguments.voice
        else hf_hub_download("rhasspy/piper-voices", VOICE + end)
        for end in ("", ".json")
    )
    settings = json.loads(Path(settings_path).read_text("utf-8"))
    scales = [settings["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]

    model = sw.Model(path)
    samples = b""
    for phonemes in EspeakPhonemizer().phonemize(settings["espeak"]["voice"], arguments.text):
        ids = phonemes_to_ids(phonemes, settings["phoneme_id_map"])
        sound = model.run({"input": [ids], "input_lengths": [len(ids)], "scales": scales})["output"]
        samples += (np.clip(sound, -1, 1) * 32767).astype("<i2").tobytes()

    with wave.open(arguments.output, "wb") as file:
        file.setparams((1, 2, settings["audio"]["sample_rate"], 0, "NONE", ""))
        file.writeframes(samples)


if __name__ == "__main__":
    main()
