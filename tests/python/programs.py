"""TIR that several tests use."""

import numpy as np

AXPY = """
@T.prim_func
def axpy(x: T.handle, y: T.handle, a: T.float32):
    n = T.int32()
    X = T.match_buffer(x, (n,), "float32")
    Y = T.match_buffer(y, (n,), "float32")
    b = T.launch_thread("blockIdx.x", (n + 7) // 8)
    t = T.launch_thread("threadIdx.x", 8)
    if b * 8 + t < n:
        Y[b * 8 + t] = a * X[b * 8 + t] + T.float32(1)
"""

TWICE = """
@T.prim_func
def twice(A: T.Buffer((4, 8), "float32"), B: T.Buffer((4, 8), "float32")):
    i = T.launch_thread("blockIdx.x", 4)
    j = T.launch_thread("threadIdx.x", 8)
    B[i, j] = A[i, j] * T.float32(2)
"""


def blur(is_array=False):
    """Sums each texel of a temporary image with its neighbours to the right and below, which may be outside."""
    shape = "T.int64(3), T.tvm_stack_make_shape(5, 3, 1), T.int64(128)"
    shape, layer = (shape, "0, 128, ") if is_array else ("T.int64(2), T.tvm_stack_make_shape(5, 3)", "")
    return f"""
@T.prim_func
def blur(A: T.Buffer((60,), "float32"), B: T.Buffer((60,), "float32")):
    image: T.handle("float32", "global.texture") = T.nd_mem_alloc_with_scope("global.texture", {shape})
    with T.launch_thread("blockIdx.x", 15) as i:
        T.texture2d_store(image, i % 5, i // 5, {layer}A[i * 4:i * 4 + 4])
    y = T.launch_thread("blockIdx.x", 3)
    x = T.launch_thread("threadIdx.x", 5)
    own: T.float32x4 = T.texture2d_load(image, x, y, {layer}T.Ramp(0, 1, 4))
    right: T.float32x4 = T.if_then_else(
        x < 4, T.texture2d_load(image, x + 1, y, {layer}T.Ramp(0, 1, 4)), T.Broadcast(T.float32(0), 4))
    below: T.float32x4 = T.texture2d_load(image, x, y + 1, {layer}T.Ramp(0, 1, 4))
    B[y * 20 + x * 4:y * 20 + x * 4 + 4] = own + right + below
"""


def blurred(values):
    padded = np.pad(values.reshape(3, 5, 4), ((0, 1), (0, 1), (0, 0)))
    return (padded[:3, :5] + padded[:3, 1:] + padded[1:, :5]).ravel()


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
