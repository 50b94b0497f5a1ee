"""The seeded calls of exact.py into cuDNN."""

import struct
from ctypes import byref, c_double, c_float, c_int, c_int64, c_void_p

from exact_descriptors import FLOAT, ONE, array, calls, handle_of, library
from exact_memory import driver, made, must, spare, words

SPACE_BYTES = 1 << 20
RELU, SPATIAL = 1, 1


def descriptor_of(kind, *settings, setter=None):
    dnn = library("cuDNN")
    made_descriptor = made(getattr(dnn, f"cudnnCreate{kind}Descriptor"))
    must(getattr(dnn, f"cudnnSet{setter or kind + 'Descriptor'}"), made_descriptor, *settings)
    return made_descriptor


def tensor(*sizes):
    return descriptor_of("Tensor", 0, FLOAT, *sizes, setter="Tensor4dDescriptor")


def activation():
    return descriptor_of("Activation", RELU, 0, c_double(0))


def run(name, invoke, *arguments):
    function = getattr(library("cuDNN"), f"cudnn{name}")
    return invoke(function, *words([handle_of("cuDNN"), *arguments]))


def tensor_maker(rng, memory):
    """Yields some sizes, and a function that makes an operand with its descriptor."""
    sizes = [2 * rng.randint(2, 5) for _ in range(4)]
    return sizes, lambda name, *own_sizes: [tensor(*(own_sizes or sizes)), memory(name)]


@calls("Forward", "BiasActivationForward", "BackwardData", "BackwardFilter", "BackwardBias")
def cudnn_convolution(variant, rng, memory, invoke):
    (n, c, size, k), operand = tensor_maker(rng, memory)
    name, y = f"Convolution{variant}", operand("y", n, k, size - 2, size - 2)
    if variant == "BackwardBias":
        return run(name, invoke, ONE, *y, ONE, *operand("bias", 1, k, 1, 1))
    weights = descriptor_of("Filter", FLOAT, 0, k, c, 3, 3, setter="Filter4dDescriptor")
    how = descriptor_of("Convolution", 0, 0, 1, 1, 1, 1, 1, FLOAT, setter="Convolution2dDescriptor")
    x, w = operand("x", n, c, size, size), [weights, memory("w")]
    inputs, output = {"BackwardData": (w + y, x), "BackwardFilter": (x + y, w)}.get(
        variant, (x + w, y)
    )
    is_fused = variant == "BiasActivationForward"
    if is_fused:
        added = [*operand("z", n, k, size - 2, size - 2), *operand("bias", 1, k, 1, 1)]
        output = [*added, activation(), *y]
    algorithm = [how, int(is_fused), memory("workspace"), SPACE_BYTES]
    return run(name, invoke, ONE, *inputs, *algorithm, ONE, *output)


@calls("ForwardInference", "ForwardTraining", "ForwardTrainingEx", "Backward", "BackwardEx")
def cudnn_normalization(variant, rng, memory, invoke):
    sizes, operand = tensor_maker(rng, memory)
    absent = [0, 0] if variant.endswith("Ex") else []
    scale, one = operand("scale", 1, sizes[1], 1, 1), c_double(1)
    if variant.startswith("Forward"):
        arguments = [ONE, ONE, *operand("x"), *absent, *operand("y"), *scale]
        arguments += [*map(memory, ("bias", "mean", "variance")), one]
    else:
        arguments = [*[ONE] * 4, *operand("x"), *absent, *operand("dy"), *absent, *operand("dx")]
        arguments += [*scale, *absent[:1], memory("dscale"), memory("dbias")]
    if variant != "ForwardInference":
        arguments += [one, memory("saved mean"), memory("saved variance")]
    if absent:
        spaces = [memory("workspace"), SPACE_BYTES, memory("reserve buffer"), SPACE_BYTES]
        arguments = [0, *arguments, 0, *spaces]
    return run(f"BatchNormalization{variant}", invoke, SPATIAL, *arguments)


LAYERS = ("Activation", "Pooling", "LRNCrossChannel", "Softmax")


@calls(*(f"{layer} {way}" for layer in LAYERS for way in ("Forward", "Backward")))
def cudnn_layer(variant, rng, memory, invoke):
    layer, way = variant.split()
    (n, c, h, w), operand = tensor_maker(rng, memory)
    result = (n, c, h // 2, w // 2) if layer == "Pooling" else ()
    how = {
        "Activation": [activation()],
        "Pooling": [descriptor_of("Pooling", 0, 0, 2, 2, 0, 0, 2, 2, setter="Pooling2dDescriptor")],
        "LRNCrossChannel": [descriptor_of("LRN", 3, *map(c_double, (1, 1, 2))), 0],
        "Softmax": [1, 1],
    }[layer]
    y = operand("y", *result)
    if way == "Forward":
        return run(layer + way, invoke, *how, ONE, *operand("x"), ONE, *y)
    inputs = [*y, *operand("dy", *result), *([] if layer == "Softmax" else operand("x"))]
    return run(layer + way, invoke, *how, ONE, *inputs, ONE, *operand("dx"))


def dropout(share):
    states = [spare("states"), 8 * SPACE_BYTES] if share else [0, 0]
    return descriptor_of("Dropout", handle_of("cuDNN"), c_float(share), *states, 1)


@calls("Forward", "Backward", has_guarded_setup=True)
def cudnn_dropout(way, rng, memory, invoke):
    _, operand = tensor_maker(rng, memory)
    arguments = [*operand("x"), *operand("y"), memory("reserve buffer"), SPACE_BYTES]
    return run(f"Dropout{way}", invoke, dropout(0.5), *arguments)


@calls("Add", "Transform", "Set", "Scale", "Op", "Reduce")
def cudnn_tensor(variant, rng, memory, invoke):
    sizes, operand = tensor_maker(rng, memory)
    name, x = f"{variant}Tensor", operand("x")
    if variant in ("Set", "Scale"):
        return run(name, invoke, *x, byref(c_float(2)))
    if variant == "Reduce":
        largest = descriptor_of("ReduceTensor", 3, FLOAT, 0, 1, 0)
        spaces = [memory("index buffer"), SPACE_BYTES, memory("workspace"), SPACE_BYTES]
        return run(name, invoke, largest, *spaces, ONE, *x, ONE, *operand("y", sizes[0], 1, 1, 1))
    inputs = [ONE, *x]
    if variant == "Op":
        inputs = [descriptor_of("OpTensor", 0, FLOAT, 0), *inputs, ONE, *operand("b")]
    return run(name, invoke, *inputs, ONE, *operand("y"))


@calls(
    *(
        f"{way} {layout}"
        for way in ("Forward", "BackwardData_v8", "BackwardWeights_v8")
        for layout in ("padded", "packed")
    )
)
def cudnn_lstm(variant, rng, memory, invoke):
    dnn, handle, (way, layout) = library("cuDNN"), handle_of("cuDNN"), variant.split()
    is_packed, width, lengths = layout == "packed", 4 * rng.randint(2, 6), [5, 3, 2]
    shape = [width, width, width, 1, dropout(0), int(not is_packed)]
    rnn = descriptor_of("RNN", 0, 2, 2, 0, 0, FLOAT, FLOAT, 0, *shape, setter="RNNDescriptor_v8")
    data = descriptor_of("RNNData", FLOAT, int(is_packed), 5, 3, width, array(c_int, lengths), 0)
    axes = array(c_int, [1, 3, width]), array(c_int, [3 * width, width, 1])
    state = descriptor_of("Tensor", FLOAT, 3, *axes, setter="TensorNdDescriptor")
    weights, work, reserve = c_int64(), c_int64(), c_int64()
    must(dnn.cudnnGetRNNWeightSpaceSize, handle, rnn, byref(weights))
    must(dnn.cudnnGetRNNTempSpaceSizes, handle, rnn, 1, data, byref(work), byref(reserve))
    must(driver().cuMemcpyHtoD_v2, spare("lengths"), struct.pack("3i", *lengths), 12)
    names = {
        "Forward": "- x - y + hx hy + cx cy",
        "BackwardData_v8": "- y dy - dx + hx dhy dhx + cx dcy dcx",
        "BackwardWeights_v8": "- x + hx - y",
    }[way]
    arguments = [{"-": data, "+": state}.get(name) or memory(name) for name in names.split()]
    arguments += [weights, memory("weight buffer"), work, spare("work", work.value)]
    mode = {"Forward": [1], "BackwardWeights_v8": [0]}.get(way, [])
    arguments = [rnn, *mode, spare("lengths"), *arguments, reserve, memory("reserve buffer")]
    return run(f"RNN{way}", invoke, *arguments)


def backend(kind, attributes):
    """Each attribute has the number of its type, and its values. Yields None if it is refused."""
    dnn, descriptor = library("cuDNN"), c_void_p()
    must(dnn.cudnnBackendCreateDescriptor, kind, byref(descriptor))
    for which, (of_type, *values) in attributes.items():
        given = array(c_int64 if of_type in (0, 3, 6, 15) else c_int, values)
        must(dnn.cudnnBackendSetAttribute, descriptor, which, of_type, len(values), given)
    return None if dnn.cudnnBackendFinalize(descriptor) else descriptor.value


@calls("convolution")
def cudnn_graph(_variant, rng, memory, invoke):
    handle, size, c = handle_of("cuDNN"), rng.randint(6, 12), 8

    def described(name, n, side):
        shape = {902: (3, n, c, side, side), 903: (3, c * side * side, side * side, side, 1)}
        return 15, backend(17, {900: (3, 4), 901: (1, FLOAT), **shape, 906: (3, ord(name))})

    ones, zeros = (3, 1, 1), (3, 0, 0)
    how = backend(
        1, {100: (1, FLOAT), 101: (7, 1), 102: ones, 103: ones, 104: zeros, 105: zeros, 106: (3, 2)}
    )
    tensors = {
        703: described("w", c, 3),
        704: described("x", 2, size),
        705: described("y", 2, size - 2),
    }
    graph = backend(15, {800: (0, handle), 801: (15, backend(10, {702: (15, how), **tensors}))})
    engines = (backend(2, {1300: (15, graph), 1301: (3, number)}) for number in range(40))
    configurations = filter(None, (backend(3, {300: (15, e)}) for e in engines if e))
    plan = next(
        filter(None, (backend(5, {400: (0, handle), 401: (15, c)}) for c in configurations))
    )
    pointers = {1001: (6, *map(memory, "wxy")), 1003: (6, memory("workspace"))}
    pack = backend(16, {1000: (3, *b"wxy"), **pointers})
    return invoke(library("cuDNN").cudnnBackendExecute, *words([handle, plan, pack]))
