#include "graph/verify.h"

#include <fmt/core.h>

#include "graph/plain.h"
#include "graph/walk.h"
#include "ir/scopes.h"
#include "ir/verify.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;

class StageVerifier {
 public:
  explicit StageVerifier(const Stage& stage) : stage_(stage) {}

  void run() {
    require(!stage_.outputs.empty(), "has no output");
    for_each_expr(stage_, [&](const Expr& expr) { require(expr != nullptr, "lacks an expression"); });
    for_each_expr(stage_, [&](const Expr& expr) { ir::visit(expr, [&](const Expr& part) { node(part); }); });
    for (const Output& output : stage_.outputs) written_.insert(output.tensor);
    axes(stage_.axes);
    for (const Reduction& each : stage_.reductions) reduction(each);
    for (const Output& output : stage_.outputs) {
      require(is_tensor(output.tensor), "writes local or shared memory");
      require(!output.indices.empty(), "writes an element without an index");
      require(output.condition->type == ir::kBool, "has a condition that is not a bool");
      reads_only_inputs(output.condition);
      for (const Expr& index : output.indices) reads_only_inputs(index);
    }
  }

 private:
  static bool is_tensor(const ir::Memory& memory) { return !is_on_chip(memory); }

  void require(bool holds, std::string_view fault) const {
    if (!holds) throw ir::ProgramError(stage_.location, fmt::format("stage `{}` {}", stage_.name, fault));
  }

  void node(const Expr& part) const {
    require(!part->type.is_vector(), "holds a vector");
    require(part->op != ir::Op::Atomic, "holds an atomic");
    require(!part->memory || is_tensor(part->memory), "reads local or shared memory");
  }

  void reads_only_inputs(const Expr& expr) const {
    require(!ir::contains(expr, [&](const Expr& part) { return written_.contains(part->memory); }),
            "reads a tensor that it writes, outside an output's value");
  }

  void define(const ir::Var& var) { require(defined_.insert(var).second, "defines a variable twice"); }

  void axes(const std::vector<Axis>& all) {
    for (const Axis& axis : all) define(axis.var);
    for (const auto& [var, extent] : all) {
      require(var->type.is_integer() && extent->type == var->type, "has an axis whose extent is not of its type");
      const auto varies = [&](const Expr& part) { return part->memory || defined_.contains(part->var); };
      require(!ir::contains(extent, varies), "has an extent that depends on an axis or on memory");
    }
  }

  void reduction(const Reduction& reduction) {
    const Reducer& reducer = reduction.reducer;
    const size_t count = reduction.terms.size();
    for (const size_t size : {reducer.left.size(), reducer.right.size(), reducer.combined.size(),
                              reducer.identities.size(), reduction.results.size()}) {
      require(count > 0 && size == count, "has a reduction whose parts differ in number");
    }
    axes(reduction.axes);
    require(reduction.condition->type == ir::kBool, "has a condition that is not a bool");
    reads_only_inputs(reduction.condition);
    const auto is_foreign = [&](const Expr& part) {
      return part->memory ||
             (part->var &&
              std::ranges::count(reducer.left, part->var) + std::ranges::count(reducer.right, part->var) == 0);
    };
    for (size_t i = 0; i < count; ++i) {
      for (const ir::Type type : {reducer.left[i]->type, reducer.right[i]->type, reducer.combined[i]->type,
                                  reducer.identities[i]->type, reduction.results[i]->type}) {
        require(type == reduction.terms[i]->type, "has a reduction whose parts differ in type");
      }
      require(reducer.identities[i]->op == ir::Op::Const, "has an identity that is not a constant");
      require(!ir::contains(reducer.combined[i], is_foreign), "has a reducer that uses more than its operands");
      reads_only_inputs(reduction.terms[i]);
      define(reduction.results[i]);
    }
  }

  const Stage& stage_;
  std::unordered_set<ir::Memory> written_;
  std::unordered_set<ir::Var> defined_;
};

}  // namespace

void verify(const Graph& graph) {
  for_each_stage(graph.nodes, [](const Stage& stage) { StageVerifier(stage).run(); });
  // The plain kernels have the types and the scopes of the stages.
  ir::verify(plain_function(graph));
}

}  // namespace tir2cl::graph
