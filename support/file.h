#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tir2cl {

/// The largest source text or plan that is read.
inline constexpr size_t kMaxTextBytes = size_t{256} << 20;

/// The bytes of a file, or of standard input for `-`. Throws InputError if it is unreadable or larger than `limit`.
std::string read_file(const std::filesystem::path& path, size_t limit = kMaxTextBytes);

struct OutputFile {
  std::filesystem::path path;
  std::string_view contents;
};

/// Throws UsageError if two of `outputs` are one file, or one of them is among `inputs`, under whatever name.
void refuse_overwriting(const std::vector<std::filesystem::path>& outputs,
                        const std::vector<std::filesystem::path>& inputs);

/// Writes every file in full beside its destination, and only then renames them all into place, so that a failed
/// write changes nothing and a kill leaves no partial file. Keeps permissions and follows symbolic links; a device or
/// a pipe is written directly. Applies `refuse_overwriting`, and throws InputError on failure.
void replace_files(const std::vector<OutputFile>& outputs, const std::vector<std::filesystem::path>& inputs = {});

}  // namespace tir2cl
