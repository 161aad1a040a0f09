#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "driver/saving.h"
#include "verify/comparison/reference.h"

namespace tir2cl::driver {

/// The sizes, inputs and waived races that are kept beside a file of TIR. docs/arguments.md describes the stored form.
class ArgumentFile {
 public:
  /// Holds nothing.
  ArgumentFile() = default;
  /// Throws InputError, which names the file and the key at fault.
  static ArgumentFile load(const std::filesystem::path& path);
  /// Loads `NAME.args.json` for the file `NAME.tir` or `NAME.cl`, if there is one.
  static ArgumentFile beside(const std::filesystem::path& source);
  /// The same for a source that has been read. If its `name` is a folder, this loads that of each file in its `text`.
  static ArgumentFile of_source(const std::string& name, std::string_view text);

  /// Empty if there is no file.
  const std::filesystem::path& path() const { return path_; }

  /// How often each caller calls the function; empty if the file does not say.
  std::map<std::string, int64_t> calls(const std::string& function) const;
  /// The most calls by one caller, or 1 if the file does not say.
  int64_t most_calls(const std::string& function) const;

  /// A warning for each entry that is for none of `functions`.
  ir::Diagnostics unused_entries(const std::vector<std::string>& functions) const;

  /// `options`, with the function's own entry wherever they give nothing themselves. Throws InputError.
  verify::ReferenceOptions apply(const runtime::FunctionPlan& function, verify::ReferenceOptions options) const;

 private:
  struct Entry {
    std::map<std::string, int64_t> sizes;
    /// For each parameter, a number or the name of a `.npy` file.
    std::map<std::string, std::string> inputs;
    std::set<uint32_t> waived_races;
    std::optional<std::map<std::string, int64_t>> calls;
    /// In a folder, the sizes that the function's own file has for every function.
    std::map<std::string, int64_t> common_sizes;
  };

  std::filesystem::path path_;
  std::map<std::string, int64_t> sizes_;
  std::map<std::string, Entry> functions_;
};

/// An argument file called `args.json` in `folder`, and the `.npy` files that it names.
std::vector<SavedFile> argument_files(const std::vector<verify::NamedArguments>& calls,
                                      const std::filesystem::path& folder);

}  // namespace tir2cl::driver
