#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tir2cl::runtime {

/// 128 bits that stand for `bytes`, the same on every machine. They guard against accident, not forgery.
using Digest = std::array<uint64_t, 2>;
Digest content_digest(std::string_view bytes);

/// The same in 32 hexadecimal digits.
std::string content_hash(std::string_view bytes);

}  // namespace tir2cl::runtime
