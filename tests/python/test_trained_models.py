"""Published models give ONNX Runtime's answers on real input, at several shapes."""

import numpy as np
import onnx
import onnxruntime
import pytest
from trained_models import MODELS, TrainedModel, optimized_minilm, photo

import swath as sw

pytestmark = pytest.mark.full


def expect_same_answers(model, context):
    source, samples = model.path(), model.samples()
    ours = sw.Model(source, context=context)
    peer = onnxruntime.InferenceSession(source)
    names = [output.name for output in peer.get_outputs()]
    # The first shape comes again, after the others have used the model.
    for feeds in [*samples, samples[0]]:
        outputs = ours.run(feeds)
        for name, expected in zip(names, peer.run(names, feeds), strict=True):
            actual = outputs[name]
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            assert model.error(actual, expected) <= model.tolerance, name


@pytest.mark.parametrize("name", MODELS)
def test_matches_onnx_runtime(name, context):
    samples = MODELS[name].samples()
    assert len({tuple(x.shape for x in feeds.values()) for feeds in samples}) >= 2
    expect_same_answers(MODELS[name], context)


def test_an_optimized_int8_file_is_as_close_to_floats_as_in_onnx_runtime():
    """One tie that rounds the other way changes every later layer, so engines differ by 1e-2."""
    minilm, source = MODELS["minilm"], optimized_minilm("model_quantized")
    for feeds in minilm.samples():
        exact, theirs = (
            onnxruntime.InferenceSession(path).run(None, feeds)[0]
            for path in (minilm.path(), source)
        )
        ours = sw.Model(source).run(feeds)["last_hidden_state"]
        assert minilm.error(ours, exact) <= 1.02 * minilm.error(theirs, exact)


def test_kokoro_gives_the_same_wave_from_the_same_phases():
    kokoro = MODELS["kokoro"]
    model, feeds = onnx.load(kokoro.path()), kokoro.samples()[1]
    phases = "/decoder/decoder/generator/Where_1_output_0"
    model.graph.output.add(name=phases)
    wave, feeds["phases"] = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    model.graph.input.add(name="phases")
    for node in model.graph.node:
        node.input[:] = ["phases" if name == phases else name for name in node.input]
    actual = sw.Model(model.SerializeToString()).run(feeds)["waveform"]
    # The magnitudes come from a sine whose argument is in the thousands, in float32.
    assert np.linalg.norm(actual - wave) <= 1e-3 * np.linalg.norm(wave)


def test_the_recognizer_reads_a_scanned_heading():
    recognizer = MODELS["ppocr_recognizer"]
    metadata = onnxruntime.InferenceSession(recognizer.path()).get_modelmeta().custom_metadata_map
    characters = ["", *metadata["character"].split("\n"), " "]
    (scores,) = sw.Model(recognizer.path()).run(recognizer.samples()[0]).values()
    best = scores[0].argmax(-1)
    text = "".join(characters[now] for now in best[np.diff(best, prepend=0) != 0])
    assert text == "Region-based segmentation"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_torchvision_convnext_as_each_exporter_leaves_it(dynamo, tmp_path):
    import torch
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.convnext_tiny(layer_scale=0.1).eval()
    x = (photo("chelsea")[None, :64, :96].transpose(0, 3, 1, 2) / 255).astype(np.float32)
    path = str(tmp_path / "net.onnx")
    torch.onnx.export(
        network,
        (torch.from_numpy(x),),
        path,
        input_names=["x"],
        dynamic_axes={"x": {2: "height", 3: "width"}},
        dynamo=dynamo,
    )
    samples = [{"x": x}, {"x": x[..., :64]}]
    expect_same_answers(TrainedModel(lambda: path, lambda: samples), sw.Context())
