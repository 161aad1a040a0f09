// Function: fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel
#ifdef __OPENCL_VERSION__
#if __OPENCL_VERSION__ == CL_VERSION_2_0 || __OPENCL_VERSION__ == CL_VERSION_3_0 
#define READ_IMAGEH(image, sampler, coord) read_imageh(image, sampler, coord)
#define READ_IMAGEF(image, sampler, coord) read_imagef(image, sampler, coord)
#else
#define READ_IMAGEH(image, sampler, coord) read_imageh(image, coord)
#define READ_IMAGEF(image, sampler, coord) read_imagef(image, coord)
#endif
#endif

__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel(__global float4* restrict conv2d_data_pad_ptr, __read_only image2d_array_t lv_ptr);
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel_1(__global float* restrict compute_intermediate_ptr, __global float4* restrict conv2d_data_pad_ptr, __global float* restrict lv1_ptr);
__kernel void te_layout_transform_kernel(__global float* restrict image_ptr, __write_only image2d_array_t te_layout_transform_ptr);
__kernel void te_layout_transform1_kernel(__global float* restrict filters_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void te_layout_transform2_kernel(__global float* restrict lv2_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel(__global float4* restrict conv2d_data_pad_ptr, __read_only image2d_array_t lv_ptr) {
  const sampler_t image_sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  if ((convert_int(get_local_id(0))) < 242) {
    int cse_v1 = ((convert_int(get_local_id(0))) % 121);
    int cse_v2 = ((convert_int(get_local_id(0))) % 11);
    float4 condval;
    if (((bool)(((bool)(((bool)(11 <= ((convert_int(get_local_id(0))) % 121))) && ((bool)(((convert_int(get_local_id(0))) % 121) < 110)))) && ((bool)(1 <= ((convert_int(get_local_id(0))) % 11))))) && ((bool)(((convert_int(get_local_id(0))) % 11) < 10))) {
      float4 v_ = as_float4(READ_IMAGEF(lv_ptr, image_sampler, ((int4)(((((((convert_int(get_local_id(0))) / 121) * 81) + ((((convert_int(get_local_id(0))) % 121) / 11) * 9)) + ((convert_int(get_local_id(0))) % 11)) - 10), 0, 0, 0))));
      condval = v_;
    } else {
      condval = ((float4)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f));
    }
    conv2d_data_pad_ptr[(convert_int(get_local_id(0)))] = condval;
  }
}

// Function: fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel_1
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel(__global float4* restrict conv2d_data_pad_ptr, __read_only image2d_array_t lv_ptr);
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel_1(__global float* restrict compute_intermediate_ptr, __global float4* restrict conv2d_data_pad_ptr, __global float* restrict lv1_ptr);
__kernel void te_layout_transform_kernel(__global float* restrict image_ptr, __write_only image2d_array_t te_layout_transform_ptr);
__kernel void te_layout_transform1_kernel(__global float* restrict filters_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void te_layout_transform2_kernel(__global float* restrict lv2_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel_1(__global float* restrict compute_intermediate_ptr, __global float4* restrict conv2d_data_pad_ptr, __global float* restrict lv1_ptr) {
  float conv2d_NCHWc_OIHWo_intermediate_local_ptr[32];
  float conv2d_data_pad_local_ptr[4];
  if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
    vstore4(((float4)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f)), 0, conv2d_NCHWc_OIHWo_intermediate_local_ptr + 0);
  }
  if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
    vstore4(((float4)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f)), 0, conv2d_NCHWc_OIHWo_intermediate_local_ptr + 4);
  }
  if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
    vstore4(((float4)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f)), 0, conv2d_NCHWc_OIHWo_intermediate_local_ptr + 8);
  }
  for (int ic_0 = 0; ic_0 < 2; ++ic_0) {
    for (int kh = 0; kh < 3; ++kh) {
      for (int kw = 0; kw < 3; ++kw) {
        int cse_v3 = ((convert_int(get_local_id(0))) * 2);
        if (((bool)((((convert_int(get_local_id(1))) * 2) + kh) < 11)) && ((bool)((((convert_int(get_local_id(0))) * 2) + kw) < 11))) {
          vstore4(conv2d_data_pad_ptr[(((((ic_0 * 121) + ((convert_int(get_local_id(1))) * 22)) + (kh * 11)) + ((convert_int(get_local_id(0))) * 2)) + kw)], 0, conv2d_data_pad_local_ptr + 0);
        }
        for (int ic_1 = 0; ic_1 < 4; ++ic_1) {
          for (int i4 = 0; i4 < 4; ++i4) {
            int cse_v7 = (((((ic_0 * 144) + (ic_1 * 36)) + (kh * 12)) + (kw * 4)) + i4);
            if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
              conv2d_NCHWc_OIHWo_intermediate_local_ptr[i4] = (conv2d_NCHWc_OIHWo_intermediate_local_ptr[i4] + (conv2d_data_pad_local_ptr[ic_1] * lv1_ptr[(((((ic_0 * 144) + (ic_1 * 36)) + (kh * 12)) + (kw * 4)) + i4)]));
            }
            if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
              int cse_v4 = (i4 + 4);
              conv2d_NCHWc_OIHWo_intermediate_local_ptr[(i4 + 4)] = (conv2d_NCHWc_OIHWo_intermediate_local_ptr[(i4 + 4)] + (conv2d_data_pad_local_ptr[ic_1] * lv1_ptr[((((((ic_0 * 144) + (ic_1 * 36)) + (kh * 12)) + (kw * 4)) + i4) + 288)]));
            }
            if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
              int cse_v5 = (i4 + 8);
              conv2d_NCHWc_OIHWo_intermediate_local_ptr[(i4 + 8)] = (conv2d_NCHWc_OIHWo_intermediate_local_ptr[(i4 + 8)] + (conv2d_data_pad_local_ptr[ic_1] * lv1_ptr[((((((ic_0 * 144) + (ic_1 * 36)) + (kh * 12)) + (kw * 4)) + i4) + 576)]));
            }
          }
        }
      }
    }
  }
  int cse_v6 = (((convert_int(get_local_id(1))) * 20) + ((convert_int(get_local_id(0))) * 4));
  if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
    vstore4(max(vload4(0, conv2d_NCHWc_OIHWo_intermediate_local_ptr + 0), ((float4)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f))), 0, compute_intermediate_ptr + (((convert_int(get_local_id(1))) * 20) + ((convert_int(get_local_id(0))) * 4)));
  }
  if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
    vstore4(max(vload4(0, conv2d_NCHWc_OIHWo_intermediate_local_ptr + 4), ((float4)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f))), 0, compute_intermediate_ptr + ((((convert_int(get_local_id(1))) * 20) + ((convert_int(get_local_id(0))) * 4)) + 100));
  }
  if (((bool)((convert_int(get_local_id(1))) < 5)) && ((bool)((convert_int(get_local_id(0))) < 5))) {
    vstore4(max(vload4(0, conv2d_NCHWc_OIHWo_intermediate_local_ptr + 8), ((float4)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f))), 0, compute_intermediate_ptr + ((((convert_int(get_local_id(1))) * 20) + ((convert_int(get_local_id(0))) * 4)) + 200));
  }
}

// Function: te_layout_transform1_kernel
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel(__global float4* restrict conv2d_data_pad_ptr, __read_only image2d_array_t lv_ptr);
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel_1(__global float* restrict compute_intermediate_ptr, __global float4* restrict conv2d_data_pad_ptr, __global float* restrict lv1_ptr);
__kernel void te_layout_transform_kernel(__global float* restrict image_ptr, __write_only image2d_array_t te_layout_transform_ptr);
__kernel void te_layout_transform1_kernel(__global float* restrict filters_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void te_layout_transform2_kernel(__global float* restrict lv2_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void te_layout_transform1_kernel(__global float* restrict filters_ptr, __global float* restrict te_layout_transform_ptr) {
  float filters_local_ptr[4];
  int cse_v1 = ((convert_int(get_local_id(0))) / 3);
  int cse_v2 = (((convert_int(get_local_id(0))) % 3) * 288);
  for (int ax0 = 0; ax0 < 4; ++ax0) {
    if ((convert_int(get_local_id(0))) < 216) {
      filters_local_ptr[ax0] = filters_ptr[(((((convert_int(get_local_id(0))) % 3) * 288) + (ax0 * 72)) + ((convert_int(get_local_id(0))) / 3))];
    }
  }
  if ((convert_int(get_local_id(0))) < 216) {
    vstore4(vload4(0, filters_local_ptr + 0), 0, te_layout_transform_ptr + ((((convert_int(get_local_id(0))) % 3) * 288) + (((convert_int(get_local_id(0))) / 3) * 4)));
  }
}

// Function: te_layout_transform2_kernel
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel(__global float4* restrict conv2d_data_pad_ptr, __read_only image2d_array_t lv_ptr);
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel_1(__global float* restrict compute_intermediate_ptr, __global float4* restrict conv2d_data_pad_ptr, __global float* restrict lv1_ptr);
__kernel void te_layout_transform_kernel(__global float* restrict image_ptr, __write_only image2d_array_t te_layout_transform_ptr);
__kernel void te_layout_transform1_kernel(__global float* restrict filters_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void te_layout_transform2_kernel(__global float* restrict lv2_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void te_layout_transform2_kernel(__global float* restrict lv2_ptr, __global float* restrict te_layout_transform_ptr) {
  float lv2_local_ptr[4];
  if ((convert_int(get_local_id(0))) < 75) {
    vstore4(vload4(0, lv2_ptr + ((convert_int(get_local_id(0))) * 4)), 0, lv2_local_ptr + 0);
  }
  for (int i3_1 = 0; i3_1 < 4; ++i3_1) {
    if ((convert_int(get_local_id(0))) < 75) {
      te_layout_transform_ptr[(((((convert_int(get_local_id(0))) / 25) * 100) + (i3_1 * 25)) + ((convert_int(get_local_id(0))) % 25))] = lv2_local_ptr[i3_1];
    }
  }
}

// Function: te_layout_transform_kernel
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel(__global float4* restrict conv2d_data_pad_ptr, __read_only image2d_array_t lv_ptr);
__kernel void fused_conv2d_NCHWc_OIHWo_opencl_relu_kernel_1(__global float* restrict compute_intermediate_ptr, __global float4* restrict conv2d_data_pad_ptr, __global float* restrict lv1_ptr);
__kernel void te_layout_transform_kernel(__global float* restrict image_ptr, __write_only image2d_array_t te_layout_transform_ptr);
__kernel void te_layout_transform1_kernel(__global float* restrict filters_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void te_layout_transform2_kernel(__global float* restrict lv2_ptr, __global float* restrict te_layout_transform_ptr);
__kernel void te_layout_transform_kernel(__global float* restrict image_ptr, __write_only image2d_array_t te_layout_transform_ptr) {
  const sampler_t image_sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  float image_local_ptr[4];
  int cse_v1 = ((convert_int(get_local_id(0))) & 1);
  int cse_v2 = ((convert_int(get_local_id(0))) >> 1);
  for (int ax1 = 0; ax1 < 4; ++ax1) {
    if ((convert_int(get_local_id(0))) < 162) {
      image_local_ptr[ax1] = image_ptr[(((((convert_int(get_local_id(0))) & 1) * 324) + (ax1 * 81)) + ((convert_int(get_local_id(0))) >> 1))];
    }
  }
  if ((convert_int(get_local_id(0))) < 162) {
    for (int i0_1_s = 0; i0_1_s < 4; ++i0_1_s) {
      float4 v_ = image_local_ptr[i0_1_s];
      write_imagef(te_layout_transform_ptr, (int4)(((((convert_int(get_local_id(0))) & 1) * 81) + ((convert_int(get_local_id(0))) >> 1)), 0, 0, 0), as_float4(v_));
    }
  }
}

