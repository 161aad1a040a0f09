#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/device.h"

namespace tir2cl::runtime {

/// `tir2cl` in the user's cache directory, or an empty path for a user without a home.
std::filesystem::path user_cache_folder();

/// Program binaries on disk, one file each. Any number of threads and processes may share a directory.
/// Nothing here fails: an entry that is damaged, or that cannot be written, is a miss.
class BinaryCache {
 public:
  /// An empty directory or a limit of 0 turns the cache off.
  BinaryCache(std::filesystem::path directory, uint64_t max_bytes);

  /// Follows $TIR2CL_CACHE_DIR and $TIR2CL_CACHE_MB, or else takes 256 MiB of the user's cache directory.
  static BinaryCache from_environment();

  /// Covers everything that a binary depends on. Empty for a source that includes files, which is never cached.
  static std::string key(const DeviceInfo& device, std::string_view source, std::string_view options);

  bool enabled() const { return !directory_.empty() && max_bytes_ > 0; }
  std::optional<std::string> load(const std::string& key) const;
  /// Makes room by removing the entries that were used longest ago.
  void store(const std::string& key, std::string_view binary) const;

 private:
  void evict() const;

  std::filesystem::path directory_;
  uint64_t max_bytes_;
};

/// The binary in an entry's bytes, if the entry is whole, of this format, and for this key.
std::optional<std::string_view> parse_cache_entry(std::string_view bytes, std::string_view key);

}  // namespace tir2cl::runtime
