#pragma once

#include <filesystem>
#include <vector>

namespace tir2cl::driver {

/// Refuses, before long work starts, outputs that could not be written at its end. Throws InputError for a path that is
/// a folder, lies in none, or is not writable, and applies `refuse_overwriting`. Empty paths are passed over.
void check_destinations(std::vector<std::filesystem::path> outputs, const std::vector<std::filesystem::path>& inputs);

}  // namespace tir2cl::driver
