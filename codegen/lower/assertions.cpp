// Removes the assertions from kernels, since a device cannot report a failure. An assertion that needs only values
// which the host knows moves in front of its launch, where it refuses the call. An assertion that range analysis proves
// is dropped, and any other is dropped with a warning.
//
// Before:
//   with T.launch_thread("blockIdx.x", n) as i:
//       assert n <= 640, "too long"
//       assert i < n, "always true"
//       B[i] = i
// After:
//   assert not (n >= 1) or n < 641, "too long"
//   with T.launch_thread("blockIdx.x", n) as i:
//       B[i] = i

#include <algorithm>

#include "codegen/host_expr.h"
#include "codegen/launch.h"
#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/mutator.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

class AssertionMover : public StatementMutator {
 public:
  explicit AssertionMover(const Context& context) : context_(context) {}
  using StatementMutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    if (!holds<Assert>({stmt}) && stmt->as<Let>() == nullptr) return out.push_back(stmt);
    if (const auto* launch = stmt->as<Kernel>()) {
      outer_ = free_arguments(*launch, true);
      const Exprs host_guards = std::exchange(guards, {});
      for (const auto& axis : launch->axes) trip_counts_.push_back(axis.extent);
      Block launches;
      Mutator::mutate(stmt, launches);
      trip_counts_.clear();
      guards = host_guards;
      append(out, std::exchange(moved_, {}));
      return append(out, launches);
    }
    if (const auto* assertion = stmt->as<Assert>()) {
      if (kernel != nullptr) return lower(*assertion, stmt->location);
      facts.assume(facts.simplify(assertion->condition));
    }
    const auto* counted = kernel != nullptr ? stmt->as<For>() : nullptr;
    if (counted != nullptr) trip_counts_.push_back(counted->extent);
    Mutator::mutate(stmt, out);
    if (counted != nullptr) trip_counts_.pop_back();
  }

  void lower(const Assert& assertion, Location location) {
    if (facts.decide(assertion.condition) == true) return;
    Expr reached = all_of(guards);
    for (const Expr& trips : trip_counts_) reached = both(reached, at_least(trips, 1));
    const Expr condition = either(negate(reached), facts.simplify(assertion.condition));
    if (is_known_to_host(condition) && !holds<Jump>(kernel->body))
      return moved_.push_back(make_stmt(Assert{condition, assertion.message}, location));
    context_.warn(
        location, "a device cannot test this assertion, so the kernel leaves it out",
        "`tir2cl check` tests it, and an assertion on sizes and scalar parameters alone is tested in every call");
  }

  bool is_known_to_host(const Expr& expr) const {
    const auto is_inner = [&](const Expr& part) {
      return part->var && std::ranges::count(outer_, Parameter(part->var)) == 0;
    };
    return !contains(expr, is_inner) && to_size_expr(expr, [](const Var& var) { return var->name; });
  }

  const Context& context_;
  /// What the kernel takes from outside.
  std::vector<Parameter> outer_;
  /// The extents of the enclosing axes and loops.
  Exprs trip_counts_;
  Block moved_;
};

}  // namespace

Function lower_assertions(Function function, const Context& context) {
  return holds<Assert>(function.body) ? AssertionMover(context).mutate(std::move(function)) : function;
}

}  // namespace tir2cl::codegen
