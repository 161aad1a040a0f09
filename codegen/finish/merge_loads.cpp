// Reads a whole aligned vector where a block reads at least three of its four elements. Common subexpression
// elimination later makes one read of the copies.
//
// Before:
//   B[t] = A[t * 4] + A[t * 4 + 1] + A[t * 4 + 2]
// After:
//   B[t] = T.Shuffle([A[t * 4:t * 4 + 4]], [0]) + T.Shuffle([A[t * 4:t * 4 + 4]], [1]) +
//       T.Shuffle([A[t * 4:t * 4 + 4]], [2])

#include <fmt/core.h>

#include <bit>

#include "codegen/finish/passes.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr int kLanes = 4;

class Merger {
 public:
  Merger(const Kernel& kernel, const Context& context) : context_(context), written_(written_memories(kernel.body)) {}

  Block merge(const Block& block) {
    std::unordered_map<Expr, unsigned, ExprHash, ExprEqual> lanes_read;
    const auto note = [&](const Expr& scalar, const Expr& vector, int lane) {
      lanes_read[vector] |= 1U << lane;
      return scalar;
    };
    for (const Stmt& stmt : block) for_each_expr(stmt, [&](const Expr& expr) { map_reads(expr, note); });
    std::erase_if(lanes_read, [](const auto& entry) { return std::popcount(entry.second) < kLanes - 1; });

    const auto replace = [&](const Expr& scalar, const Expr& vector, int lane) {
      if (!lanes_read.contains(vector)) return scalar;
      context_.explain(scalar->location,
                       fmt::format("neighbouring elements of `{}` are read as one vector", scalar->memory->name));
      return lane_of(vector, lane);
    };
    Block out;
    for (const Stmt& stmt : block) {
      out.push_back(map_parts(
          stmt, [&](const Expr& expr) { return lanes_read.empty() ? expr : map_reads(expr, replace); },
          [&](const Block& body) { return merge(body); }));
    }
    return out;
  }

 private:
  /// Where one element is inside a buffer of whole vectors, so is its vector.
  bool has_vectors(const Memory& memory) {
    const auto [known, is_new] = has_vectors_.try_emplace(memory);
    if (is_new) {
      known->second = memory->scope == Scope::Global && !memory->type.is_bool() && !written_.contains(memory) &&
                      as_int(element_count(memory)).value_or(1) % kLanes == 0;
    }
    return known->second;
  }

  /// Maps each scalar read that always happens, given the aligned vector that it lies in.
  template <class F>
  Expr map_reads(const Expr& expr, const F& function) {
    if (!expr->contents.scopes.contains(Scope::Global)) return expr;
    const Memory& memory = expr->memory;
    if (expr->op == Op::Load && expr->type == memory->type && is_index_arithmetic(expr->args[0]) &&
        has_vectors(memory)) {
      const Linear index = Facts().linear(expr->args[0]);
      const Wide lane = index.constant - floor_quotient<Wide>(index.constant, kLanes) * kLanes;
      if ((index - lane).common_factor() % kLanes != 0) return expr;
      return function(expr, load(memory, {dense(to_expr(index - lane, expr->args[0]->type), kLanes)}, expr->type),
                      static_cast<int>(lane));
    }
    size_t position = 0;
    return map_args(
        expr, [&](const Expr& arg) { return position++ > 0 && is_lazy(expr->op) ? arg : map_reads(arg, function); });
  }

  const Context& context_;
  std::unordered_set<Memory> written_;
  std::unordered_map<Memory, bool> has_vectors_;
};

}  // namespace

Function merge_loads(Function function, const Context& context) {
  return map_kernels(std::move(function), [&](Kernel kernel, Location) {
    kernel.body = Merger(kernel, context).merge(kernel.body);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
