#include "runtime/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "runtime/text.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::runtime {
namespace {

constexpr std::string_view kDelimiter = "// Function: ";

void check_name(std::string_view name) {
  if (!is_identifier(name))
    throw InputError(fmt::format("`{}{}` does not name a kernel", kDelimiter, name.substr(0, 80)));
}

/// Where the first delimiter line starts, or the end of `text`.
size_t next_delimiter(std::string_view text) {
  size_t at = text.find(kDelimiter);
  while (at != std::string_view::npos && at > 0 && text[at - 1] != '\n') at = text.find(kDelimiter, at + 1);
  return std::min(at, text.size());
}

}  // namespace

std::string join_kernels(const std::vector<KernelSource>& kernels) {
  return join(kernels, "", [&](const KernelSource& kernel) {
    check_name(kernel.name);
    if (kernel.source.find(kDelimiter) != std::string::npos) {
      throw InputError(fmt::format("the source of kernel `{}` holds the text `{}`", kernel.name, kDelimiter));
    }
    const bool is_last = &kernel == &kernels.back();
    return fmt::format("{}{}\n{}{}{}", kDelimiter, kernel.name, kernel.source,
                       kernel.source.ends_with('\n') ? "" : "\n",
                       is_last || kernel.source.ends_with("\n\n") ? "" : "\n");
  });
}

std::vector<KernelSource> split_kernels(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<KernelSource> kernels;
  std::map<std::string_view, std::string_view> seen;
  text.remove_prefix(next_delimiter(text));
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    const std::string_view name = trim(line.substr(kDelimiter.size()));
    check_name(name);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    std::string_view source = text.substr(0, next_delimiter(text));
    text.remove_prefix(source.size());
    // Without the blank line between kernels, a source and its cached binary are the same from a file as from memory.
    if (!text.empty() && source.ends_with("\n\n")) source.remove_suffix(1);
    const auto [first, is_new] = seen.emplace(name, source);
    if (is_new) kernels.push_back({std::string(name), std::string(source)});
    if (trim(first->second) != trim(source))
      throw InputError(fmt::format("there are two different kernels `{}`", name));
  }
  return kernels;
}

const KernelSource& find_kernel(const std::vector<KernelSource>& kernels, std::string_view name) {
  for (const KernelSource& kernel : kernels) {
    if (kernel.name == name) return kernel;
  }
  throw InputError(fmt::format("the plan launches `{0}`, but the source has no line `{1}{0}`", name, kDelimiter));
}

std::vector<KernelSource> launched_kernels(const Program& program) {
  std::vector<KernelSource> kernels;
  std::set<std::string_view> seen;
  for (const FunctionPlan& function : program.plan.functions) {
    for (const Launch* launch : launches_in(function.steps)) {
      check_name(launch->kernel);
      if (seen.insert(launch->kernel).second) kernels.push_back(find_kernel(program.kernels, launch->kernel));
    }
  }
  return kernels;
}

std::filesystem::path plan_path(const std::filesystem::path& source_path) {
  return std::filesystem::path(source_path).replace_extension(".plan.json");
}

Program load_program(const std::filesystem::path& source_path) {
  std::vector<KernelSource> kernels = parse_file(source_path, split_kernels);
  if (!std::filesystem::exists(plan_path(source_path))) {
    throw InputError(fmt::format("`{}` has no `{}` beside it\nhelp: compiling TIR with `-o` writes both",
                                 source_path.string(), plan_path(source_path).filename().string()));
  }
  return {std::move(kernels), parse_file(plan_path(source_path), parse_plan), source_path};
}

}  // namespace tir2cl::runtime
