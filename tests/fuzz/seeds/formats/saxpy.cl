// Function: saxpy_kernel
__kernel void saxpy_kernel(__global const float* x, __global float* y, float a, int n) {
  const int i = get_group_id(0) * 64 + get_local_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}
