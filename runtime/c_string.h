#pragma once

#include <string>
#include <string_view>

namespace tir2cl::runtime {

/// `text` as a string literal of C, and so of OpenCL C.
std::string c_string(std::string_view text);

}  // namespace tir2cl::runtime
