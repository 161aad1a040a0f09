#pragma once

#include <string>
#include <string_view>

namespace tir2cl::runtime {

/// 32 hexadecimal digits that stand for `bytes`, the same on every machine. It guards against accident, not forgery.
std::string content_hash(std::string_view bytes);

}  // namespace tir2cl::runtime
