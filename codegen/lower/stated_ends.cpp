#include "codegen/lower/stated_ends.h"

#include "codegen/finish/row_major.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

class EndGuard : public Mutator {
 public:
  EndGuard(const Kernel& launch, const Facts& host, const std::unordered_set<Memory>& memories) : memories_(memories) {
    static_cast<Facts&>(facts) = host;
    for (const auto& axis : launch.axes) count(axis.var, constant(axis.var->type, 0), axis.extent);
    enter(launch);
  }
  using Mutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    const Stmt outer = std::exchange(current_, stmt);
    Mutator::mutate(stmt, out);
    current_ = outer;
  }

  Expr mutate(const Expr& original) override {
    if (!original->reads_memory) return original;
    Expr expr = Mutator::mutate(original);
    if (expr->op != Op::Load || !memories_.contains(expr->memory) || is_destination(original) || is_inside(*expr))
      return expr;
    return per_lane(expr->type.lanes, [&](int lane) {
      Exprs indices = expr->args;
      indices.back() = lane_of(indices.back(), lane);
      return guarded(less(flat_index(expr->memory, indices), element_count(expr->memory)),
                     load(expr->memory, indices, expr->type.element(), expr->location));
    });
  }

  /// An accumulator past the end needs no guard, since only a guarded read can pass its value on.
  bool is_destination(const Expr& read) const {
    if (const auto* reduce = current_->as<AllReduce>()) return std::ranges::count(reduce->results, read) > 0;
    const auto* store = current_->as<Store>();
    return store != nullptr && store->memory == read->memory && equal(store->indices, read->args);
  }

  bool is_inside(const ExprNode& read) {
    return std::ranges::equal(read.args, read.memory->shape, [&](const Expr& index, const Expr& extent) {
      return facts.decide(less(lane_of(index, index->type.lanes - 1), extent)) == true;
    });
  }

  const std::unordered_set<Memory>& memories_;
  Stmt current_;
};

}  // namespace

Block guard_stated_ends(const Kernel& kernel, const Facts& host, const std::unordered_set<Memory>& memories) {
  return EndGuard(kernel, host, memories).mutate(kernel.body);
}

}  // namespace tir2cl::codegen
