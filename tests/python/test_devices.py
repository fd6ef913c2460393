"""What holds on any machine, with or without OpenCL. test_opencl.py needs a driver."""

import os
import pickle
import subprocess
import sys

import pytest
from onnx_models import floats, load

import swath as sw

RELU = "(float[2] x) => (float[2] y) { y = Relu(x) }"


def test_the_cpu_is_the_default():
    assert sw.devices()[0] == "cpu"
    model = pickle.loads(pickle.dumps(load(RELU)))
    assert model.device == sw.Device("cpu")
    assert [(s.device, s.why_on_cpu) for s in model.profile({"x": floats(2)})] == [("cpu", "")]


@pytest.mark.parametrize("name", ["cuda", "", "OpenCL", "opencl:-1", "opencl:x", None, 0])
def test_other_names_are_refused(name):
    with pytest.raises(sw.Error, match="device"):
        load(RELU, device=name)


def test_without_a_driver_there_is_only_the_cpu(tmp_path):
    program = "import swath as sw; print(sw.devices()); sw.Device('opencl')"
    environment = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path)}
    environment.pop("OCL_ICD_FILENAMES", None)
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "['cpu']\n"
    assert "swath.Error: device is 'opencl', but no OpenCL " in done.stderr
