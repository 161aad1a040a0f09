// Function: difference_kernel
__kernel void difference_kernel(__global float* restrict a_ptr, __global float* restrict b_ptr, __global float* restrict out_ptr);
__kernel void difference_kernel(__global float* restrict a_ptr, __global float* restrict b_ptr, __global float* restrict out_ptr) {
  int cse_v1 = (((convert_int(get_group_id(0))) * 8) + (convert_int(get_local_id(0))));
  out_ptr[(((convert_int(get_group_id(0))) * 8) + (convert_int(get_local_id(0))))] = (a_ptr[(((convert_int(get_group_id(0))) * 8) + (convert_int(get_local_id(0))))] - b_ptr[(((convert_int(get_group_id(0))) * 8) + (convert_int(get_local_id(0))))]);
}

