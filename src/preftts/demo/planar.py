"""Piper's convolutions in two dimensions, for which ONNX Runtime has much quicker kernels."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

HEIGHT_AXIS = "preftts_height_axis"


def with_planar_convolutions(path: str) -> bytes:
    """The same model, up to rounding."""
    model = onnx.load(path)
    graph, weights = model.graph, {tensor.name: tensor for tensor in model.graph.initializer}
    graph.initializer.append(numpy_helper.from_array(np.array([2]), HEIGHT_AXIS))
    # A node's place seeds its noise, so nothing may be added before the last that draws any.
    last_draw = max(n for n, node in enumerate(graph.node) if node.op_type.startswith("Random"))
    nodes = []
    for place, node in enumerate(graph.node):
        if place > last_draw and node.op_type == "Conv" and node.input[1] in weights:
            weights[node.input[1]].dims.insert(2, 1)
            nodes += _planar(node)
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    return bytes(model.SerializeToString())


def _planar(conv: onnx.NodeProto) -> list[onnx.NodeProto]:
    for attribute in conv.attribute:
        if attribute.name in ("dilations", "kernel_shape", "strides"):
            attribute.ints.insert(0, 1)
        elif attribute.name == "pads":
            attribute.ints[:] = [0, attribute.ints[0], 0, attribute.ints[1]]
    source, result = conv.input[0], conv.output[0]
    conv.input[0], conv.output[0] = f"{result}_planar_in", f"{result}_planar_out"
    return [
        helper.make_node("Unsqueeze", [source, HEIGHT_AXIS], [conv.input[0]]),
        conv,
        helper.make_node("Squeeze", [conv.output[0], HEIGHT_AXIS], [result]),
    ]
