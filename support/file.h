#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace tir2cl {

/// The largest source text or plan that is read.
inline constexpr size_t kMaxTextBytes = size_t{256} << 20;

/// The bytes of a file, or of standard input for `-`. Throws InputError if it is unreadable or larger than `limit`.
std::string read_file(const std::filesystem::path& path, size_t limit = kMaxTextBytes);

/// `parse` of a file's bytes. Adds the file's name to an InputError.
template <class Parse>
auto parse_file(const std::filesystem::path& path, Parse parse, size_t limit = kMaxTextBytes) {
  const std::string bytes = read_file(path, limit);
  try {
    return parse(bytes);
  } catch (const InputError& error) {
    throw InputError("cannot use `" + path.string() + "`: " + error.what());
  }
}

struct OutputFile {
  std::filesystem::path path;
  std::string_view contents;
  /// If set, the file that is replaced gets this name, and so survives.
  std::filesystem::path backup = {};
  /// Whether the file is only valid together with the other outputs. Its old version then goes before any new file
  /// appears, so that a kill cannot leave it beside a new one.
  bool is_companion = false;
};

/// Whether `path` is a device, a pipe, or a descriptor such as /dev/stdout, whatever that has been redirected to.
bool is_stream(const std::filesystem::path& path);

/// The file that a write to `path` would reach, after symbolic links.
std::filesystem::path destination(const std::filesystem::path& path);

/// Throws UsageError if two of `outputs` are one file, or one of them is among `inputs`, under whatever name.
void refuse_overwriting(const std::vector<std::filesystem::path>& outputs,
                        const std::vector<std::filesystem::path>& inputs);

/// Writes every file in full beside its destination, and only then renames them all into place, so that a failed
/// write changes nothing and a kill leaves no partial file. Keeps permissions and follows symbolic links; a stream is
/// written directly. Applies `refuse_overwriting`, and throws InputError on failure.
/// It replaces whatever is there: for a file that the user named, call `save_files` of driver/saving.h.
void replace_files(const std::vector<OutputFile>& outputs, const std::vector<std::filesystem::path>& inputs = {});

/// Replaces or creates one file as `replace_files` does. When it returns, the file and its name are on the disk.
void replace_durably(const std::filesystem::path& path, std::string_view contents);

/// Adds `bytes` to the end of a file, which it creates if need be, in one write that other processes' appends cannot
/// split. When it returns, the bytes and the file's name are on the disk. Throws InputError.
void append_durably(const std::filesystem::path& path, std::string_view bytes);

/// Whether `path` has the name of a file that `replace_files` was writing when its process was killed.
bool is_staged_file(const std::filesystem::path& path);

/// A new directory that only this user can enter. It goes, with all that is in it, when this object does.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tir2cl
