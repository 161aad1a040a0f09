// Function: four_bit_product_kernel
__kernel void four_bit_product_kernel(__global float* restrict T_matmul_NT_ptr, __global uint* restrict packed_ptr, __global float* restrict scales_ptr, __global float* restrict vector_ptr);
__kernel void four_bit_product_kernel(__global float* restrict T_matmul_NT_ptr, __global uint* restrict packed_ptr, __global float* restrict scales_ptr, __global float* restrict vector_ptr) {
  float T_matmul_NT_rf_local_ptr[8];
  uint packed_local_ptr[1];
  float T_matmul_NT_rf_local_ptr_1[1];
  __local float red_buf0_ptr[64];
  vstore8(((float8)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f)), 0, T_matmul_NT_rf_local_ptr + 0);
  if ((convert_int(get_local_id(1))) < 8) {
    packed_local_ptr[0] = packed_ptr[((((convert_int(get_group_id(0))) * 16) + ((convert_int(get_local_id(0))) * 8)) + (convert_int(get_local_id(1))))];
  }
  if ((convert_int(get_local_id(1))) < 8) {
    vstore8((vload8(0, T_matmul_NT_rf_local_ptr + 0) + (vload8(0, vector_ptr + ((convert_int(get_local_id(1))) * 8)) * (((convert_float8(((((uint8)(packed_local_ptr[0], packed_local_ptr[0], packed_local_ptr[0], packed_local_ptr[0], packed_local_ptr[0], packed_local_ptr[0], packed_local_ptr[0], packed_local_ptr[0])) >> ((uint8)(((uint)0)+((uint)4*0), ((uint)0)+((uint)4*1), ((uint)0)+((uint)4*2), ((uint)0)+((uint)4*3), ((uint)0)+((uint)4*4), ((uint)0)+((uint)4*5), ((uint)0)+((uint)4*6), ((uint)0)+((uint)4*7)))) & ((uint8)((uint)15, (uint)15, (uint)15, (uint)15, (uint)15, (uint)15, (uint)15, (uint)15))))) - ((float8)(7.000000e+00f, 7.000000e+00f, 7.000000e+00f, 7.000000e+00f, 7.000000e+00f, 7.000000e+00f, 7.000000e+00f, 7.000000e+00f))) * ((float8)(scales_ptr[((((convert_int(get_group_id(0))) * 4) + ((convert_int(get_local_id(0))) * 2)) + ((convert_int(get_local_id(1))) >> 2))], scales_ptr[((((convert_int(get_group_id(0))) * 4) + ((convert_int(get_local_id(0))) * 2)) + ((convert_int(get_local_id(1))) >> 2))], scales_ptr[((((convert_int(get_group_id(0))) * 4) + ((convert_int(get_local_id(0))) * 2)) + ((convert_int(get_local_id(1))) >> 2))], scales_ptr[((((convert_int(get_group_id(0))) * 4) + ((convert_int(get_local_id(0))) * 2)) + ((convert_int(get_local_id(1))) >> 2))], scales_ptr[((((convert_int(get_group_id(0))) * 4) + ((convert_int(get_local_id(0))) * 2)) + ((convert_int(get_local_id(1))) >> 2))], scales_ptr[((((convert_int(get_group_id(0))) * 4) + ((convert_int(get_local_id(0))) * 2)) + ((convert_int(get_local_id(1))) >> 2))], scales_ptr[((((convert_int(get_group_id(0))) * 4) + ((convert_int(get_local_id(0))) * 2)) + ((convert_int(get_local_id(1))) >> 2))], scales_ptr[((((convert_int(get_group_id(0))) * 4) + ((convert_int(get_local_id(0))) * 2)) + ((convert_int(get_local_id(1))) >> 2))]))))), 0, T_matmul_NT_rf_local_ptr + 0);
  }
  for (int ax2_fused_2_0 = 0; ax2_fused_2_0 < 1; ++ax2_fused_2_0) {
    T_matmul_NT_rf_local_ptr_1[0] = 0.000000e+00f;
    T_matmul_NT_rf_local_ptr_1[0] = (T_matmul_NT_rf_local_ptr_1[0] + T_matmul_NT_rf_local_ptr[0]);
    T_matmul_NT_rf_local_ptr_1[0] = (T_matmul_NT_rf_local_ptr_1[0] + T_matmul_NT_rf_local_ptr[1]);
    T_matmul_NT_rf_local_ptr_1[0] = (T_matmul_NT_rf_local_ptr_1[0] + T_matmul_NT_rf_local_ptr[2]);
    T_matmul_NT_rf_local_ptr_1[0] = (T_matmul_NT_rf_local_ptr_1[0] + T_matmul_NT_rf_local_ptr[3]);
    T_matmul_NT_rf_local_ptr_1[0] = (T_matmul_NT_rf_local_ptr_1[0] + T_matmul_NT_rf_local_ptr[4]);
    T_matmul_NT_rf_local_ptr_1[0] = (T_matmul_NT_rf_local_ptr_1[0] + T_matmul_NT_rf_local_ptr[5]);
    T_matmul_NT_rf_local_ptr_1[0] = (T_matmul_NT_rf_local_ptr_1[0] + T_matmul_NT_rf_local_ptr[6]);
    T_matmul_NT_rf_local_ptr_1[0] = (T_matmul_NT_rf_local_ptr_1[0] + T_matmul_NT_rf_local_ptr[7]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  ((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] = T_matmul_NT_rf_local_ptr_1[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  if ((convert_int(get_local_id(1))) < 16) {
    ((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] = (((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] + ((volatile __local float*)red_buf0_ptr)[((((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1)))) + 16)]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if ((convert_int(get_local_id(1))) < 8) {
    ((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] = (((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] + ((volatile __local float*)red_buf0_ptr)[((((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1)))) + 8)]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if ((convert_int(get_local_id(1))) < 4) {
    ((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] = (((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] + ((volatile __local float*)red_buf0_ptr)[((((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1)))) + 4)]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if ((convert_int(get_local_id(1))) < 2) {
    ((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] = (((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] + ((volatile __local float*)red_buf0_ptr)[((((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1)))) + 2)]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if ((convert_int(get_local_id(1))) < 1) {
    ((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] = (((volatile __local float*)red_buf0_ptr)[(((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1))))] + ((volatile __local float*)red_buf0_ptr)[((((convert_int(get_local_id(0))) * 32) + (convert_int(get_local_id(1)))) + 1)]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if ((convert_int(get_local_id(1))) == 0) {
    T_matmul_NT_ptr[(((convert_int(get_group_id(0))) * 2) + (convert_int(get_local_id(0))))] = ((volatile __local float*)red_buf0_ptr)[((convert_int(get_local_id(0))) * 32)];
  }
}

