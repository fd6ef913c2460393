"""Published packages run unchanged on `swath.ort`, and give what they give on ONNX Runtime."""

import ast
import os
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from trained_models import cached, piper_voice, recording

pytestmark = pytest.mark.full

ROOT = Path(__file__).resolve().parents[2]
SWITCH = "import sys, swath.ort; sys.modules['onnxruntime'] = swath.ort\n"
CHECK = "\nassert 'onnxruntime.capi' not in sys.modules"


@pytest.fixture(scope="module")
def python():
    """Runs Python with the packages, which are kept apart since each wants its own OpenCV."""

    def install(folder):
        packages = ["rapidocr-onnxruntime==1.4.4", "magika==1.0.3", "silero-vad==6.3"]
        packages += ["piper-tts==1.8.0", "click", "pathvalidate", "pyclipper", "PyYAML", "shapely"]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", folder, *packages, "six", "tqdm"], check=True)

    folder = cached(f"ort-packages-{sys.implementation.cache_tag}", install)
    paths = os.pathsep.join([*sys.path, str(folder)])

    def run(*arguments):
        command = [sys.executable, *arguments]
        variables = os.environ | {"PYTHONPATH": paths}
        done = subprocess.run(command, capture_output=True, text=True, env=variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def on_both(python, program):
    """What the program prints, which must be the same on both engines."""
    ours = python("-c", SWITCH + program + CHECK)
    assert ours == python("-c", program)
    return ast.literal_eval(ours)


def test_rapidocr_reads_a_page(python):
    program = """
import skimage.data
from rapidocr_onnxruntime import RapidOCR
print([text for box, text, score in RapidOCR()(skimage.data.page())[0]])"""
    assert on_both(python, program)[0].replace(" ", "") == "Region-basedsegmentation"


def test_magika_names_files(python):
    files = [str(ROOT / name) for name in ["bench/trained.py", "src/graph/graph.cc", "README.md"]]
    program = f"""
from magika import Magika
print([str(result.output.label) for result in Magika().identify_paths({files})])"""
    assert on_both(python, program) == ["python", "cpp", "markdown"]


def test_silero_vad_finds_speech(python):
    program = """
import torch
from silero_vad import get_speech_timestamps, load_silero_vad
from trained_models import recording
print(get_speech_timestamps(torch.from_numpy(recording()), load_silero_vad(onnx=True)))"""
    spoken = sum(part["end"] - part["start"] for part in on_both(python, program))
    assert 0.5 < spoken / len(recording()) < 0.9


def test_piper_speaks(python):
    program = f"""
from piper import PiperVoice, SynthesisConfig
voice = PiperVoice.load({str(piper_voice())!r}, {str(piper_voice(".json"))!r})
(chunk,) = voice.synthesize("Prices fell.", SynthesisConfig(noise_scale=0, noise_w_scale=0))
print((len(chunk.audio_float_array), round(float(chunk.audio_float_array.std()), 3)))"""
    samples, loudness = on_both(python, program)
    assert samples > 10000 and loudness > 0.05


def test_the_example_speaks(python, tmp_path):
    piper_voice(".json")
    text, output = "The river rose during the night. Prices fell.", tmp_path / "river.wav"
    python(ROOT / "examples/speak.py", text, output, "--voice", piper_voice())
    with wave.open(str(output)) as file:
        sound = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
        assert 2 < len(sound) / file.getframerate() < 5
    assert 0.02 < sound.std() < 0.5
