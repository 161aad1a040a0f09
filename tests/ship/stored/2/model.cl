// Function: transpose_kernel
// tir2cl: for the plan 0aa721b9b8cf; tir2cl-checksum-28afd16261d56291
__kernel void transpose_kernel(__global const float* restrict w, __global float* restrict turned) {
  int i = get_local_id(0);
  turned[i] = w[(i >> 2) + (i & 3) * 4];
}

// Function: product_kernel
__kernel void product_kernel(
    __global const float* restrict x,
    __global const float* restrict turned,
    __global float* restrict pair_y) {
  int i = get_group_id(0);
  int j = get_local_id(0);
  pair_y[i * 4 + j] = x[i * 4] * turned[j] + x[i * 4 + 1u] * turned[j + 4u] + x[i * 4 + 2u] * turned[j + 8u] + x[i * 4 + 3u] * turned[j + 12u];
}

