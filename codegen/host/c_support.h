#pragma once

#include <string>
#include <string_view>

namespace tir2cl::codegen {

/// The definitions of those `t2c_` types and functions that `code` needs, and no others: a C compiler warns of a
/// function that is not used.
std::string c_support_for(std::string_view code);

}  // namespace tir2cl::codegen
