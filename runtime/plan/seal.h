#pragma once

#include <string>
#include <string_view>

// A seal is a checksum that a generated file carries inside itself, in a comment or a spare key:
//
//   // tir2cl-checksum-3f09c2d47a5be618
//
// While the seal holds, nobody has changed the file, and so a command may replace the file without losing any work.
namespace tir2cl::runtime {

/// What a writer puts in the place of the seal, for `sealed` to fill in.
inline constexpr std::string_view kBlankSeal = "tir2cl-checksum-0000000000000000";

/// `bytes`, with their last `kBlankSeal` filled in.
std::string sealed(std::string bytes);

/// Whether `bytes` are exactly as `sealed` gave them.
bool is_sealed(std::string bytes);

}  // namespace tir2cl::runtime
