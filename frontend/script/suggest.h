#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tir2cl::frontend {

/// "did you mean `PREFIXname`?" for the nearest of `known`, or nothing if none is near.
std::string suggest(std::string_view name, const std::vector<std::string_view>& known, std::string_view prefix = {});

}  // namespace tir2cl::frontend
