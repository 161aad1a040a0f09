#include "driver/tune/proving.h"

#include <fmt/core.h>

#include "codegen/launch.h"
#include "ir/walk.h"

namespace tir2cl::driver {
namespace {

using verify::ExactResult;
using verify::ExactTest;

std::vector<ir::Stmt> kernels_of(const ir::Function& function) {
  std::vector<ir::Stmt> kernels;
  ir::visit(function.body, [&](const ir::Stmt& stmt) {
    if (stmt->as<ir::Kernel>() != nullptr) kernels.push_back(stmt);
  });
  return kernels;
}

bool always_runs_every_kernel(const ir::Function& function) {
  return std::ranges::all_of(function.body, [](const ir::Stmt& stmt) {
    return stmt->as<ir::Kernel>() != nullptr || !(ir::holds<ir::Kernel>({stmt}) || ir::holds<ir::Jump>({stmt}));
  });
}

bool fixes_data(const ExactTest& test, const ir::Function& function) {
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    if (test.concrete().contains(i)) return true;
  }
  return false;
}

std::string reason_for(const ExactResult& result, const ir::Function& function) {
  if (result.verdict == ExactResult::Undecided) return "the exact test cannot follow it: " + result.reason;
  const std::string& name = std::visit(
      [](const auto& node) -> auto& { return node->name; }, function.parameters[result.param]);
  return fmt::format("it would compute another formula for {} of the elements of `{}`", result.elements, name);
}

/// Empty if the two kernels are proved to be the same.
std::string doubt_about_kernel(const ir::Stmt& before, const ir::Stmt& after, ir::interpreter::Options options) {
  ir::Function first{.body = {before}};
  for (const ir::Stmt& kernel : {before, after}) {
    for (const ir::Parameter& argument : codegen::free_arguments(*kernel->as<ir::Kernel>(), true)) {
      const auto* memory = std::get_if<ir::Memory>(&argument);
      if (memory == nullptr) return "the exact test cannot try every value of its scalar arguments";
      if ((*memory)->scope != ir::Scope::Constant && std::ranges::count(first.parameters, argument) == 0)
        first.parameters.push_back(argument);
    }
  }
  ir::Function second = first;
  second.body = {after};
  const ExactTest test(first, second);
  if (fixes_data(test, first)) return "its data decides its indices or loops, so the exact test cannot try all of it";
  const ExactResult result = test.run({}, std::move(options));
  return result.verdict == ExactResult::Same ? "" : reason_for(result, first);
}

}  // namespace

std::optional<Objection> object_to(const Search& search, const Candidate& candidate, const ir::Function& original,
                                   const verify::Call& call, const ir::interpreter::Options& options) {
  const ir::Function built = search.build(candidate);
  const ExactTest whole(original, built);
  ExactResult result = whole.run(call, options);
  const bool is_whole_enough =
      always_runs_every_kernel(original) && !fixes_data(whole, original) && original.sizes.empty();
  if (result.verdict == ExactResult::Same && is_whole_enough) return std::nullopt;

  const std::vector<ir::Stmt> before = kernels_of(search.variant(candidate).function);
  const std::vector<ir::Stmt> after = kernels_of(built);
  if (before.size() != after.size()) return Objection{{}, original.location, "it has lost a kernel"};
  Candidate regrouped = candidate;
  for (size_t i = 0; i < before.size(); ++i) {
    if (!search.is_guess(candidate, i)) continue;
    if (std::string doubt = doubt_about_kernel(before[i], after[i], options); !doubt.empty())
      return Objection{i, before[i]->location, std::move(doubt)};
    regrouped.choices[i] = {};
  }
  // Where floats keep their real values, a sum in another order is another number. The rest must match even so.
  if (result.verdict != ExactResult::Same && regrouped != candidate)
    result = ExactTest(original, search.build(regrouped)).run(call, options);
  if (result.verdict == ExactResult::Same) return std::nullopt;
  return Objection{{}, original.location, reason_for(result, original)};
}

}  // namespace tir2cl::driver
