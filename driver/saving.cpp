#include "driver/saving.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "runtime/plan/seal.h"
#include "support/file.h"

namespace tir2cl::driver {
namespace {

namespace fs = std::filesystem;
using runtime::kBlankSeal;
using runtime::sealed;

std::string with_seal(std::string text, FileKind kind) {
  if (kind == FileKind::Sealed || kind == FileKind::Binary) return text;
  if (kind == FileKind::Json)
    return sealed(std::move(text.insert(text.rfind('}'), fmt::format(R"(, "checksum": "{}")", kBlankSeal))));
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  if (kind == FileKind::Xml) return sealed(text + fmt::format("<!-- {} -->\n", kBlankSeal));
  return sealed(text + fmt::format("{} {}\n", kind == FileKind::Tir ? "#" : "//", kBlankSeal));
}

/// Whether the file that `file` will replace may hold a person's work.
bool holds_work(const SavedFile& file) {
  std::error_code ignored;
  if (is_stream(file.path) || !fs::is_regular_file(file.path, ignored) || fs::is_empty(file.path, ignored))
    return false;
  try {
    if (file.kind == FileKind::Binary) {
      std::string magic(6, '\0');
      if (std::ifstream(file.path).read(magic.data(), std::ssize(magic)) && file.contents.starts_with(magic))
        return false;
    }
    std::string old = read_file(destination(file.path));
    return old != file.contents && !runtime::is_sealed(std::move(old));
  } catch (const InputError&) {
    // What is unreadable, or larger than any text of ours, is not ours.
    return true;
  }
}

fs::path backup_name(const fs::path& path, int number) { return destination(path) += fmt::format(".~{}~", number); }

}  // namespace

std::vector<std::string> save_files(std::vector<SavedFile> files, const std::vector<fs::path>& inputs) {
  std::vector<bool> is_kept(files.size());
  std::transform(files.begin(), files.end(), is_kept.begin(), holds_work);

  // Edited kernels are of no use without their plan, nor an edited plan without its kernels.
  const auto is_in_set = [&](size_t i) { return i == 0 || files[i].is_companion; };
  bool keeps_set = false;
  for (size_t i = 0; i < files.size(); ++i) keeps_set |= is_in_set(i) && is_kept[i];

  int number = 1;
  std::error_code ignored;
  const auto is_taken = [&](const SavedFile& file) {
    return fs::exists(fs::symlink_status(backup_name(file.path, number), ignored));
  };
  while (std::ranges::any_of(files, is_taken)) ++number;

  std::vector<OutputFile> outputs;
  std::vector<std::string> notes;
  for (size_t i = 0; i < files.size(); ++i) {
    SavedFile& file = files[i];
    if (!is_stream(file.path)) file.contents = with_seal(std::move(file.contents), file.kind);
    OutputFile& output = outputs.emplace_back(OutputFile{file.path, file.contents, {}, file.is_companion});
    if (is_kept[i] || (keeps_set && is_in_set(i) && fs::is_regular_file(file.path, ignored)))
      output.backup = backup_name(file.path, number);
    if (is_kept[i]) {
      notes.push_back(fmt::format("`{}` was edited or is not tir2cl's, so it is kept as `{}`", file.path.string(),
                                  fs::proximate(output.backup, ignored).string()));
    }
  }
  replace_files(outputs, inputs);
  return notes;
}

}  // namespace tir2cl::driver
