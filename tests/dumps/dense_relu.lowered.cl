// Function: dense_relu_kernel
__kernel void dense_relu_kernel(__global float* restrict compute_ptr, __global float* restrict rows_ptr, __global float* restrict weights_ptr);
__kernel void dense_relu_kernel(__global float* restrict compute_ptr, __global float* restrict rows_ptr, __global float* restrict weights_ptr) {
  float T_matmul_NT_reindex_pad_local_ptr[16];
  for (int var = 0; var < 1; ++var) {
    vstore8(((float8)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f)), 0, T_matmul_NT_reindex_pad_local_ptr + 0);
    vstore8(((float8)(0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f, 0.000000e+00f)), 0, T_matmul_NT_reindex_pad_local_ptr + 8);
    for (int ax3_0 = 0; ax3_0 < 3; ++ax3_0) {
      for (int ax3_1 = 0; ax3_1 < 16; ++ax3_1) {
        int cse_v1 = (ax3_0 * 16);
        int cse_v2 = ((ax3_0 * 2) + (ax3_1 >> 3));
        int cse_v3 = ((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1);
        int cse_v5 = (((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1);
        float condval;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval = rows_ptr[(((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval = 0.000000e+00f;
        }
        float condval_1;
        if (((bool)((convert_int(get_local_id(0))) < 5)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_1 = weights_ptr[((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_1 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[0] = (T_matmul_NT_reindex_pad_local_ptr[0] + (condval * condval_1));
        int cse_v6 = (((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 40);
        float condval_2;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_2 = rows_ptr[(((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_2 = 0.000000e+00f;
        }
        float condval_3;
        if (((bool)((convert_int(get_local_id(0))) < 5)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_3 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_3 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[1] = (T_matmul_NT_reindex_pad_local_ptr[1] + (condval_2 * condval_3));
        int cse_v7 = (((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 80);
        float condval_4;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_4 = rows_ptr[(((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_4 = 0.000000e+00f;
        }
        float condval_5;
        if (((bool)((convert_int(get_local_id(0))) < 5)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_5 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 80)];
        } else {
          condval_5 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[2] = (T_matmul_NT_reindex_pad_local_ptr[2] + (condval_4 * condval_5));
        int cse_v8 = (((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 120);
        float condval_6;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_6 = rows_ptr[(((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_6 = 0.000000e+00f;
        }
        float condval_7;
        if (((bool)((convert_int(get_local_id(0))) < 5)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_7 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 120)];
        } else {
          condval_7 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[3] = (T_matmul_NT_reindex_pad_local_ptr[3] + (condval_6 * condval_7));
        int cse_v9 = (((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 160);
        float condval_8;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_8 = rows_ptr[(((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_8 = 0.000000e+00f;
        }
        float condval_9;
        if (((bool)((convert_int(get_local_id(0))) < 4)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_9 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 160)];
        } else {
          condval_9 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[4] = (T_matmul_NT_reindex_pad_local_ptr[4] + (condval_8 * condval_9));
        int cse_v10 = (((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 200);
        float condval_10;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_10 = rows_ptr[(((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_10 = 0.000000e+00f;
        }
        float condval_11;
        if (((bool)((convert_int(get_local_id(0))) < 4)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_11 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 200)];
        } else {
          condval_11 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[5] = (T_matmul_NT_reindex_pad_local_ptr[5] + (condval_10 * condval_11));
        int cse_v11 = (((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 240);
        float condval_12;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_12 = rows_ptr[(((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_12 = 0.000000e+00f;
        }
        float condval_13;
        if (((bool)((convert_int(get_local_id(0))) < 4)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_13 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 240)];
        } else {
          condval_13 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[6] = (T_matmul_NT_reindex_pad_local_ptr[6] + (condval_12 * condval_13));
        int cse_v12 = (((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 280);
        float condval_14;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_14 = rows_ptr[(((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_14 = 0.000000e+00f;
        }
        float condval_15;
        if (((bool)((convert_int(get_local_id(0))) < 4)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_15 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 280)];
        } else {
          condval_15 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[7] = (T_matmul_NT_reindex_pad_local_ptr[7] + (condval_14 * condval_15));
        int cse_v13 = ((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40);
        float condval_16;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_16 = rows_ptr[((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_16 = 0.000000e+00f;
        }
        float condval_17;
        if (((bool)((convert_int(get_local_id(0))) < 5)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_17 = weights_ptr[((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1)];
        } else {
          condval_17 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[8] = (T_matmul_NT_reindex_pad_local_ptr[8] + (condval_16 * condval_17));
        float condval_18;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_18 = rows_ptr[((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_18 = 0.000000e+00f;
        }
        float condval_19;
        if (((bool)((convert_int(get_local_id(0))) < 5)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_19 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_19 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[9] = (T_matmul_NT_reindex_pad_local_ptr[9] + (condval_18 * condval_19));
        float condval_20;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_20 = rows_ptr[((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_20 = 0.000000e+00f;
        }
        float condval_21;
        if (((bool)((convert_int(get_local_id(0))) < 5)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_21 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 80)];
        } else {
          condval_21 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[10] = (T_matmul_NT_reindex_pad_local_ptr[10] + (condval_20 * condval_21));
        float condval_22;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_22 = rows_ptr[((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_22 = 0.000000e+00f;
        }
        float condval_23;
        if (((bool)((convert_int(get_local_id(0))) < 5)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_23 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 120)];
        } else {
          condval_23 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[11] = (T_matmul_NT_reindex_pad_local_ptr[11] + (condval_22 * condval_23));
        float condval_24;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_24 = rows_ptr[((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_24 = 0.000000e+00f;
        }
        float condval_25;
        if (((bool)((convert_int(get_local_id(0))) < 4)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_25 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 160)];
        } else {
          condval_25 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[12] = (T_matmul_NT_reindex_pad_local_ptr[12] + (condval_24 * condval_25));
        float condval_26;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_26 = rows_ptr[((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_26 = 0.000000e+00f;
        }
        float condval_27;
        if (((bool)((convert_int(get_local_id(0))) < 4)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_27 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 200)];
        } else {
          condval_27 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[13] = (T_matmul_NT_reindex_pad_local_ptr[13] + (condval_26 * condval_27));
        float condval_28;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_28 = rows_ptr[((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_28 = 0.000000e+00f;
        }
        float condval_29;
        if (((bool)((convert_int(get_local_id(0))) < 4)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_29 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 240)];
        } else {
          condval_29 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[14] = (T_matmul_NT_reindex_pad_local_ptr[14] + (condval_28 * condval_29));
        float condval_30;
        if (((ax3_0 * 2) + (ax3_1 >> 3)) < 5) {
          condval_30 = rows_ptr[((((((convert_int(get_group_id(1))) * 320) + ((convert_int(get_local_id(1))) * 80)) + (ax3_0 * 16)) + ax3_1) + 40)];
        } else {
          condval_30 = 0.000000e+00f;
        }
        float condval_31;
        if (((bool)((convert_int(get_local_id(0))) < 4)) && ((bool)(((ax3_0 * 2) + (ax3_1 >> 3)) < 5))) {
          condval_31 = weights_ptr[(((((convert_int(get_local_id(0))) * 320) + (ax3_0 * 16)) + ax3_1) + 280)];
        } else {
          condval_31 = 0.000000e+00f;
        }
        T_matmul_NT_reindex_pad_local_ptr[15] = (T_matmul_NT_reindex_pad_local_ptr[15] + (condval_30 * condval_31));
      }
    }
    int cse_v4 = ((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8));
    if ((convert_int(get_local_id(0))) < 5) {
      compute_ptr[((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8))] = max((float)T_matmul_NT_reindex_pad_local_ptr[0], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 5) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 1)] = max((float)T_matmul_NT_reindex_pad_local_ptr[1], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 5) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 2)] = max((float)T_matmul_NT_reindex_pad_local_ptr[2], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 5) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 3)] = max((float)T_matmul_NT_reindex_pad_local_ptr[3], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 4) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 4)] = max((float)T_matmul_NT_reindex_pad_local_ptr[4], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 4) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 5)] = max((float)T_matmul_NT_reindex_pad_local_ptr[5], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 4) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 6)] = max((float)T_matmul_NT_reindex_pad_local_ptr[6], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 4) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 7)] = max((float)T_matmul_NT_reindex_pad_local_ptr[7], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 5) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 36)] = max((float)T_matmul_NT_reindex_pad_local_ptr[8], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 5) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 37)] = max((float)T_matmul_NT_reindex_pad_local_ptr[9], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 5) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 38)] = max((float)T_matmul_NT_reindex_pad_local_ptr[10], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 5) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 39)] = max((float)T_matmul_NT_reindex_pad_local_ptr[11], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 4) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 40)] = max((float)T_matmul_NT_reindex_pad_local_ptr[12], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 4) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 41)] = max((float)T_matmul_NT_reindex_pad_local_ptr[13], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 4) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 42)] = max((float)T_matmul_NT_reindex_pad_local_ptr[14], (float)0.000000e+00f);
    }
    if ((convert_int(get_local_id(0))) < 4) {
      compute_ptr[(((((convert_int(get_group_id(1))) * 288) + ((convert_int(get_local_id(1))) * 72)) + ((convert_int(get_local_id(0))) * 8)) + 43)] = max((float)T_matmul_NT_reindex_pad_local_ptr[15], (float)0.000000e+00f);
    }
  }
}

