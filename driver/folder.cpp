#include "driver/folder.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/limits.h"
#include "support/file.h"
#include "support/joined_text.h"
#include "support/text.h"

namespace tir2cl::driver {
namespace {

namespace fs = std::filesystem;

// The layout of a dump, which python/tir2cl/tvm/_folder.py writes.
constexpr std::string_view kRecord = "tir2cl.json";
constexpr std::string_view kOriginals = "original";
constexpr std::string_view kSources = "source";

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

bool is_dump(const fs::path& folder) { return is_file(folder / kRecord); }

std::vector<fs::path> list_tir(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".tir" && is_file(entry)) files.push_back(entry);
  }
  if (error) throw InputError(fmt::format("cannot read `{}`: {}", folder.string(), error.message()));
  std::ranges::sort(files, {}, [](const fs::path& file) { return file.stem(); });
  return files;
}

std::string read_tir(const fs::path& file) { return parse_file(file, normalize_text, frontend::kMaxInputBytes); }

fs::path best_form(const fs::path& file) {
  const fs::path source = file.parent_path() / kSources / file.filename();
  const fs::path original = file.parent_path() / kOriginals / file.filename();
  return is_file(source) && is_file(original) && read_tir(file) == read_tir(original) ? source : file;
}

}  // namespace

bool is_folder(const fs::path& path) {
  std::error_code unreadable;
  return path != "-" && fs::is_directory(path, unreadable);
}

std::vector<fs::path> tir_files_in(const fs::path& path) {
  if (!is_folder(path)) return {};
  std::vector<fs::path> files = list_tir(path);
  if (is_dump(path) && is_folder(path / kSources))
    std::ranges::move(list_tir(path / kSources), std::back_inserter(files));
  return files;
}

std::string read_folder(const fs::path& folder) {
  std::string text;
  for (const fs::path& listed : list_tir(folder)) {
    const fs::path file = is_dump(folder) ? best_form(listed) : listed;
    JoinedText::append(text, file.string(), read_tir(file));
    if (text.size() > frontend::kMaxInputBytes) {
      throw InputError(fmt::format("the files in `{}` have more than {} MiB in all", folder.string(),
                                   frontend::kMaxInputBytes >> 20));
    }
  }
  if (text.empty()) throw InputError(fmt::format("the folder `{}` has no .tir file", folder.string()));
  return text;
}

fs::path argument_path(const fs::path& file) {
  const fs::path own = fs::path(file).replace_extension(".args.json");
  const fs::path folder = file.parent_path();
  const bool is_other_form = folder.filename() == kSources || folder.filename() == kOriginals;
  return !is_file(own) && is_other_form && is_dump(folder.parent_path()) ? folder.parent_path() / own.filename() : own;
}

}  // namespace tir2cl::driver
