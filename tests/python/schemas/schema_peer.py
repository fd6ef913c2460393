"""ONNX Runtime in a process of its own, since odd input can crash or hang it."""

import os
import pickle
import signal
import subprocess
import sys


class Peer:
    def __init__(self):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._process = subprocess.Popen([sys.executable, __file__], **pipes)

    def ask(self, model, feeds):
        """Starts a run, which goes on while the caller works."""
        pickle.dump((model, feeds), self._process.stdin)
        self._process.stdin.flush()

    def answer(self):
        """The outputs, or the reason why there are none."""
        return pickle.load(self._process.stdout)

    def close(self):
        self._process.communicate()


def reply(answer):
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def serve(onnxruntime):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    while sys.stdin.buffer.peek(1):
        model, feeds = pickle.load(sys.stdin.buffer)
        signal.alarm(10)
        try:
            session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
            answer = session.run(None, feeds)
            del session
        except Exception as error:
            answer = str(error)
        signal.alarm(0)
        reply(answer)


if __name__ == "__main__":
    import resource

    import ml_dtypes  # noqa: F401  # which each fork would import again to unpickle bfloat16
    import onnxruntime

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A fork replaces a server that has crashed, which is far quicker than importing again.
    while os.fork() != 0:
        if not os.WIFSIGNALED(os.wait()[1]):
            sys.exit()
        reply("it crashed")
    serve(onnxruntime)
    os._exit(0)  # a normal exit would wait for threads that the fork left behind
