// The kernels that measure the roofs of a roofline. The host defines VECTOR as a type such as float4.

// Eight independent chains of multiply-adds, which touch no memory: 16 operations on vectors in each trip.
__kernel void multiply_add(__global float* out, int trips) {
  const float seed = get_global_id(0) * 1e-7f;
  const VECTOR scale = 0.5f - seed;
  // Each lane starts from a value of its own, so that no compiler computes one lane for all.
  VECTOR a = ((__global const VECTOR*)out)[0];
  VECTOR b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6, h = a + 7;
  for (int trip = 0; trip < trips; ++trip) {
    a = a * scale + 1.0f;
    b = b * scale + 1.0f;
    c = c * scale + 1.0f;
    d = d * scale + 1.0f;
    e = e * scale + 1.0f;
    f = f * scale + 1.0f;
    g = g * scale + 1.0f;
    h = h * scale + 1.0f;
  }
  // No sum is negative, but the compiler cannot know that.
  const VECTOR sum = a + b + c + d + e + f + g + h;
  if (sum.s0 < 0) ((__global VECTOR*)out)[0] = sum;
}

__kernel void copy(__global const VECTOR* restrict from, __global VECTOR* restrict to) {
  to[get_global_id(0)] = from[get_global_id(0)];
}
