#include "runtime/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "runtime/hash.h"
#include "runtime/plan/seal.h"
#include "runtime/text.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::runtime {
namespace {

constexpr std::string_view kDelimiter = "// Function: ";

// The tie is one line of a `.cl` file: `// tir2cl: for the plan ID; SEAL`. It follows the first delimiter, where it
// survives both an editor and a copy that starts at the first kernel.
constexpr std::string_view kTie = "// tir2cl: for the plan ";
constexpr std::string_view kOrTvmLaunches = ", or TVM's launches";

struct Tie {
  std::string_view plan_id;
  bool keeps_launches = false;
};

std::vector<Tie> ties_in(std::string_view text) {
  std::vector<Tie> ties;
  for (size_t at = text.find(kTie); at != std::string_view::npos; at = text.find(kTie)) {
    text.remove_prefix(at + kTie.size());
    const std::string_view id(text.begin(), std::find_if_not(text.begin(), text.end(), is_word_character));
    ties.push_back({id, text.substr(id.size()).starts_with(kOrTvmLaunches)});
  }
  return ties;
}

/// Files that are TVM's or a person's have neither a tie nor an id, and go together.
void check_tie(std::vector<Tie> ties, const Plan& plan, const std::filesystem::path& source_path) {
  if (ties.empty()) ties.emplace_back();
  const auto suits = [&](const Tie& tie) { return tie.plan_id == plan.id || (tie.keeps_launches && plan.id.empty()); };
  const auto stranger = std::ranges::find_if_not(ties, suits);
  if (stranger == ties.end()) return;
  throw InputError(fmt::format(
      "`{}` and `{}` come from different compilations: the kernels name {}, and the plan has {}\n"
      "help: compile again with `-o`, which writes both files; if the two do belong together, delete the plan's `id` "
      "and the kernels' line `{}...`",
      source_path.string(), plan_path(source_path).string(),
      stranger->plan_id.empty() ? "no plan" : fmt::format("the plan {}", stranger->plan_id),
      plan.id.empty() ? "no `id`" : "the id " + plan.id, kTie));
}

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

void assign_id(Program& program) {
  constexpr size_t kDigits = 12;
  program.plan.id = content_hash(to_json(program.plan) + join_kernels(program.kernels)).substr(0, kDigits);
}

std::string source_text(const Program& program) {
  std::string text = join_kernels(program.kernels);
  if (program.plan.id.empty()) return text;
  // Kernels that come from a file may have been edited, and so get no seal.
  const bool is_generated = program.origin.empty();
  text.insert(text.find('\n') + 1,
              fmt::format("{}{}{}; {}\n", kTie, program.plan.id, program.keeps_launches ? kOrTvmLaunches : "",
                          is_generated ? kBlankSeal : "read from a file"));
  return is_generated ? sealed(std::move(text)) : text;
}

bool needs_own_plan(std::string_view text) { return !std::ranges::all_of(ties_in(text), &Tie::keeps_launches); }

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
    if (text.starts_with(kTie)) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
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
    for (const Launch* launch : launches_in(function)) {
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
  std::string text;
  std::vector<KernelSource> kernels =
      parse_file(source_path, [&](std::string_view bytes) { return split_kernels(text = bytes); });
  if (!std::filesystem::exists(plan_path(source_path))) {
    throw InputError(fmt::format("`{}` has no `{}` beside it\nhelp: compiling TIR with `-o` writes both",
                                 source_path.string(), plan_path(source_path).filename().string()));
  }
  Plan plan = parse_file(plan_path(source_path), parse_plan);
  check_tie(ties_in(text), plan, source_path);
  return {std::move(kernels), std::move(plan), source_path};
}

}  // namespace tir2cl::runtime
