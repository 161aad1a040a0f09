// Function: twice_kernel
__kernel void twice_kernel(__global float* restrict Y) {
  int i = get_local_id(0);
  Y[i] = 0.0f;
}

// Function: twice_kernel_1
__kernel void twice_kernel_1(__global const float4* restrict X, __write_only image2d_t image, int row) {
  int j = get_local_id(0);
  write_imagef(image, (int2)(j, 0), X[row * 4 + j]);
}

// Function: twice_kernel_2
__constant sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

__kernel void twice_kernel_2(__global float* restrict Y, __read_only image2d_t image) {
  int i = get_local_id(0);
  int index = i & 3;
  float4 image_texel = read_imagef(image, sampler, (int2)(i >> 2, 0));
  Y[i] = Y[i] + (index == 0 ? image_texel.s0 : index == 1 ? image_texel.s1 : index == 2 ? image_texel.s2 : image_texel.s3) * 2.0f;
}

