"""Runs a perceptron in an ONNX Runtime session, at growing sizes of batch. Its arena tells Python
no figures, so this prints only the size of the weights."""

import numpy
import onnx
import onnxruntime
from figures import OOM, hold, tell

WIDTH = 2048
MODEL = f"""
    <ir_version: 10, opset_import: ["": 20]>
    perceptron (float[1, {WIDTH}] row, int64[2] shape) => (float[1, {WIDTH}] mean)
    <int64[1] axes = {{0}}> {{
        batch = Expand(row, shape)
        hidden = MatMul(batch, first)
        active = Relu(hidden)
        result = MatMul(active, second)
        mean = Gather(result, axes)
    }}
"""
WEIGHTS = {name: numpy.full((WIDTH, WIDTH), n, "f4") for n, name in enumerate(("first", "second"))}


def load_model():
    model = onnx.parser.parse_model(MODEL)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in WEIGHTS.items())
    providers = ["CUDAExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=providers)
    assert session.get_providers()[0] == providers[0]
    return session


def infer(session, batch_size):
    shape = numpy.array([batch_size, WIDTH])
    return session.run(None, {"row": numpy.ones((1, WIDTH), "f4"), "shape": shape})


session = load_model()
for size in (1024, 4096, 16384, 16384):
    infer(session, size)
tell(weights=sum(matrix.nbytes for matrix in WEIGHTS.values()))
hold()
if OOM:
    infer(session, 1 << 26)  # @oom
