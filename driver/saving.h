#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

// Writing the files that a user has named, without destroying anything that a person wrote.
//
// A generated file carries a seal (runtime/plan/seal.h). An output replaces a file whose seal holds without a word. Any
// other file is renamed first, as `out.cl` to `out.cl.~1~`.
namespace tir2cl::driver {

/// A file's syntax, which decides where its seal goes.
enum class FileKind : uint8_t {
  /// C, or a listing: a last line with a `//` comment.
  Source,
  /// A last line with a `#` comment.
  Tir,
  /// An object, which gets a last key.
  Json,
  /// A last line with a comment.
  Xml,
  /// The contents have their seal already.
  Sealed,
  /// Another program's binary format, such as `.npy`. It has no seal, and replaces only a file of that format.
  Binary,
};

struct SavedFile {
  std::filesystem::path path;
  std::string contents;
  FileKind kind;
  /// Whether the file is only valid together with the first one of its call, as a plan is with its kernels.
  bool is_companion = false;
};

/// Writes all of the files or none, as `replace_files` does, and none of them over one of `inputs`.
/// Gives a sentence for the user about each older file that was kept under another name.
[[nodiscard]] std::vector<std::string> save_files(std::vector<SavedFile> files,
                                                  const std::vector<std::filesystem::path>& inputs);

}  // namespace tir2cl::driver
