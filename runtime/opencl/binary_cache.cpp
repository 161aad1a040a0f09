#include "runtime/opencl/binary_cache.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "runtime/bytes.h"
#include "runtime/hash.h"
#include "runtime/text.h"
#include "support/file.h"
#include "support/interpolate.h"

namespace tir2cl::runtime {
namespace {

namespace fs = std::filesystem;

constexpr int kFormat = 1;
constexpr uint64_t kDefaultMebibytes = 256;
constexpr std::string_view kExtension = ".tir2cl-binary";

/// Drivers crash on a damaged binary, so none reaches them without its checksum.
std::string entry_header(std::string_view key, std::string_view binary) {
  return interpolate("tir2cl binary {} {} {}\n", kFormat, key, content_hash(binary));
}

bool has_include(std::string_view source) {
  for (size_t at = source.find('#'); at != std::string_view::npos; at = source.find('#', at + 1)) {
    if (trim(source.substr(at + 1)).starts_with("include")) return true;
  }
  return false;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path default_directory() {
  if (fs::path chosen = environment("TIR2CL_CACHE_DIR"); !chosen.empty()) return chosen;
  const fs::path cache = user_cache_folder();
  return cache.empty() ? cache : cache / "binaries";
}

}  // namespace

fs::path user_cache_folder() {
  if (const fs::path cache = environment("XDG_CACHE_HOME"); cache.is_absolute()) return cache / "tir2cl";
  if (const fs::path home = environment("HOME"); home.is_absolute()) return home / ".cache/tir2cl";
  return {};
}

BinaryCache::BinaryCache(fs::path directory, uint64_t max_bytes)
    : directory_(std::move(directory)), max_bytes_(max_bytes) {}

BinaryCache BinaryCache::from_environment() {
  const std::string text = environment("TIR2CL_CACHE_MB");
  uint32_t mebibytes = kDefaultMebibytes;
  std::from_chars(text.data(), text.data() + text.size(), mebibytes);
  return {default_directory(), uint64_t{mebibytes} << 20};
}

std::string BinaryCache::key(const DeviceInfo& device, std::string_view source, std::string_view options) {
  if (has_include(source) || options.find("-include") != std::string_view::npos) return {};
  return content_hash(
      to_bytes(kFormat, device.name, device.version, device.driver, device.platform_version, options, source));
}

std::optional<std::string> BinaryCache::load(const std::string& key) const {
  if (!enabled()) return std::nullopt;
  const fs::path path = (directory_ / key) += kExtension;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  try {
    const std::string bytes = read_file(path);
    const std::optional<std::string_view> binary = parse_cache_entry(bytes, key);
    if (!binary) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return std::string(*binary);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void BinaryCache::store(const std::string& key, std::string_view binary) const {
  if (!enabled()) return;
  try {
    // Whoever can write here chooses the code that we run.
    if (fs::create_directories(directory_)) fs::permissions(directory_, fs::perms::owner_all);
    replace_files({{(directory_ / key) += kExtension, entry_header(key, binary).append(binary)}});
    evict();
  } catch (const std::runtime_error&) {
    // A full or read-only disk costs a later compilation, and nothing else.
  }
}

void BinaryCache::evict() const {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> entries;
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
    const fs::file_time_type used = entry.last_write_time(gone);
    const uint64_t size = entry.file_size(gone);
    if (gone) continue;
    // The directory may be one that the user keeps other files in.
    if (entry.path().extension() == kExtension) entries.emplace_back(used, size, entry.path());
    if (is_staged_file(entry.path()) && used < long_ago) fs::remove(entry.path(), gone);
  }
  std::sort(entries.begin(), entries.end(), std::greater());
  uint64_t total = 0;
  for (const auto& [used, size, path] : entries) {
    total += size;
    if (total > max_bytes_) fs::remove(path, gone);
  }
}

std::optional<std::string_view> parse_cache_entry(std::string_view bytes, std::string_view key) {
  const size_t header_size = bytes.find('\n') + 1;
  const std::string_view binary = bytes.substr(header_size);
  return bytes.substr(0, header_size) == entry_header(key, binary) ? std::optional(binary) : std::nullopt;
}

}  // namespace tir2cl::runtime
