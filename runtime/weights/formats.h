#pragma once

#include <string_view>

#include "runtime/weights/weights.h"

// Each of these checks a file's table of contents, and gives decoders that point into `bytes`. Both the functions and
// the decoders throw InputError.
namespace tir2cl::runtime {

Weights::Decoders list_safetensors(std::string_view bytes);
Weights::Decoders list_npz(std::string_view bytes);

/// Whether this is a printed module that has its `metadata`.
bool has_tvm_metadata(std::string_view text);
Weights::Decoders list_tvm_metadata(std::string_view text);

/// The most values in the JSON that lists a file's tensors.
inline constexpr size_t kMaxListingValues = 30 * kMaxWeights;

/// These throw if a file has more tensors than the limit, or if they are larger in all.
void check_weight_count(uint64_t count);
void check_weight_bytes(uint64_t total);

/// A tensor of `dtype`, which may also be `bfloat16`, with these bytes.
Tensor tensor_from_bytes(std::string_view dtype, Shape shape, std::string_view bytes, const Weights::Check& check);

}  // namespace tir2cl::runtime
