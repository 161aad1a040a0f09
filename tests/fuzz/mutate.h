#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tir2cl::fuzz {

/// Makes one small change to TVMScript or JSON. The brackets and the indentation stay valid, so that most results get
/// past the parser. `donor` is another such text, or the same one, from which a piece may be taken.
std::string mutate_text(std::string text, std::string_view donor, uint32_t seed);

}  // namespace tir2cl::fuzz
