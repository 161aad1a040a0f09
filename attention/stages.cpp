// Finds attention that was written as plain operators. Once the softmax is inlined into the second product, it is two
// stages:
//
//   stage S(h, m, n):
//     S[h, m, n] = (sum(k) of Q[m, h, k] * K[n, h, k]) * scale
//   stage O(h, m, c):
//     highest = max(n) of S[h, m, n]
//     total = sum(n) of exp(S[h, m, n] - highest)
//     O[h, m, c] = sum(n) of exp(S[h, m, n] - highest) / total * V[n, h, c]
//
// Masks and biases are part of either stage, and go into the score.

#include "attention/stages.h"

#include <cfloat>
#include <cmath>
#include <numbers>

#include "attention/algebra.h"
#include "graph/rewrite/inline.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "ir/indexing.h"
#include "ir/intrinsic.h"

namespace tir2cl::attention {
namespace {

using namespace ir;
using graph::Axis;
using graph::Dataflow;
using graph::Reduction;
using graph::Stage;

/// A float without the casts between float types around it.
Expr bare(const Expr& expr) {
  return expr->op == Op::Cast && expr->args[0]->type.is_float() ? bare(expr->args[0]) : expr;
}

bool is_plain(const Reduction& reduction, Op op) {
  return reduction.axes.size() == 1 && is_constant(reduction.condition, 1) &&
         graph::operator_of(reduction.reducer) == op && reduction.terms[0]->type.is_float() &&
         reduction.terms[0]->type.bits <= 32;
}

bool has_softmax(const Stage& stage) {
  return stage.reductions.size() >= 2 && is_plain(stage.reductions[0], Op::Max) &&
         is_plain(stage.reductions[1], Op::Add);
}

/// Whether `peak` is the variable, or the greater of it and a constant. Any peak cancels in a softmax.
bool is_peak(const Expr& peak, const Var& highest) {
  const Expr own = bare(peak);
  if (own->op != Op::Max) return own->var == highest;
  return (own->args[0]->op == Op::Const && is_peak(own->args[1], highest)) ||
         (own->args[1]->op == Op::Const && is_peak(own->args[0], highest));
}

/// The stage with axes of 32 bits, which hold any extent of a tensor.
Stage narrowed(Stage stage) {
  Bindings values;
  const auto narrow = [&](Axis& axis) {
    if (axis.var->type == kInt32) return;
    const Var var = make_var(axis.var->name);
    values[axis.var] = cast(axis.var->type, ref(var));
    axis = {var, cast_integer(kInt32, axis.extent)};
  };
  std::ranges::for_each(stage.axes, narrow);
  for (Reduction& reduction : stage.reductions) std::ranges::for_each(reduction.axes, narrow);
  return graph::map_exprs(std::move(stage), [&](const Expr& expr) { return substitute(expr, values); });
}

class Matcher {
 public:
  /// `last` has the three reductions, and `first` writes `scores`.
  Matcher(const Stage& first, const Stage& last, Memory scores)
      : first_(narrowed(first)), last_(narrowed(last)), scores_(std::move(scores)), form_{last.location, last.layer} {}

  std::optional<Attention> run() {
    if (!match_softmax() || !match_product() || !assign_axes()) return std::nullopt;
    form_.log2_base = std::numbers::log2e;
    form_.initial_peak = -FLT_MAX;
    form_.initial_total = float_constant(kFloat32, 0);
    form_.hidden = -HUGE_VAL;
    const Expr score = bare(algebra_.simplify(form_.score));
    if ((score->op == Op::IfThenElse || score->op == Op::Select) && score->args[2]->op == Op::Const &&
        !uses(score->args[0], form_.product)) {
      form_.visible = score->args[0];
      form_.hidden = score->args[2]->float_value;
      form_.score = cast(kFloat32, score->args[1]);
    }
    Bindings renamed;
    for (const auto& [axis, name] : {std::pair(&form_.row, "row"), std::pair(&form_.key, "key"),
                                     std::pair(&form_.depth, "depth"), std::pair(&form_.column, "column")}) {
      const Var old = std::exchange(axis->var, make_var(name));
      renamed[old] = ref(axis->var);
    }
    form_ = map_exprs(std::move(form_), [&](const Expr& expr) { return substitute(algebra_.simplify(expr), renamed); });
    // With no keys the sum is empty, and must not become 0 / 0.
    if (!as_int(form_.key.extent)) form_.initial_total = cast(kFloat32, less(form_.key.extent, 1));
    return has_allowed_dependences(form_, others_) ? std::optional(form_) : std::nullopt;
  }

 private:
  bool match_softmax() {
    const std::vector<Reduction>& reductions = last_.reductions;
    form_.key = reductions[0].axes[0];
    for (const Axis& axis : last_.axes) algebra_.declare(axis);
    algebra_.declare(form_.key);
    Exprs terms;
    for (const Reduction& reduction : reductions) {
      if (!equal(reduction.axes[0].extent, form_.key.extent)) return false;
      const Expr term = substitute(reduction.terms[0], {{reduction.axes[0].var, ref(form_.key.var)}});
      terms.push_back(bare(algebra_.simplify(term)));
      others_.push_back(reduction.results[0]);
    }
    const Expr& power = terms[1];
    if (power->op != Op::Call || power->intrinsic->name != "exp" || terms[2]->op != Op::Mul) return false;
    const Expr difference = bare(power->args[0]);
    if (difference->op != Op::Sub || !equal(bare(difference->args[0]), terms[0]) ||
        !is_peak(difference->args[1], others_[0]))
      return false;
    for (size_t side = 0; side < 2; ++side) {
      const Expr weight = bare(terms[2]->args[side]);
      if (weight->op == Op::Div && equal(bare(weight->args[0]), power) && bare(weight->args[1])->var == others_[1])
        form_.value = cast(kFloat32, bare(terms[2]->args[1 - side]));
    }
    form_.score = cast(kFloat32, terms[0]);
    form_.output = last_.outputs[0];
    form_.output.value = substitute(form_.output.value, {{others_[2], cast(others_[2]->type, ref(form_.result))}});
    return form_.value != nullptr;
  }

  /// The point of the first stage that writes the element which `read` names.
  std::optional<Bindings> find_point(const Expr& read) const {
    const graph::Output& output = first_.outputs[0];
    const bool is_by_axes = read->args.size() > 1 && output.indices.size() > 1;
    Bindings point;
    Exprs extents;
    for (const Axis& axis : first_.axes) extents.push_back(axis.extent);
    const Exprs indices = unravel(graph::flat_index(scores_, read->args), extents);
    for (size_t i = first_.axes.size(); i-- > 0;) {
      const Axis& axis = first_.axes[i];
      Expr value = indices[i];
      for (size_t index = 0; is_by_axes && index < output.indices.size(); ++index) {
        if (uses(output.indices[index], axis.var) && output.indices[index]->size <= 2) value = read->args[index];
      }
      value = algebra_.simplify(value);
      if (value->op == Op::Cast && value->args[0]->type == kInt32) value = value->args[0];
      const auto is_own = [&](const Axis& own) { return own.var == value->var && equal(own.extent, axis.extent); };
      const bool is_inside = is_own(form_.key) || std::ranges::any_of(last_.axes, is_own) ||
                             is_constant(algebra_.simplify(both(at_least(value, 0), less(value, axis.extent))), 1);
      if (!is_inside) return std::nullopt;
      point[axis.var] = cast(axis.var->type, value);
    }
    const Expr written = substitute(graph::flat_index(scores_, output.indices), point);
    const bool is_same = is_constant(algebra_.simplify(written - graph::flat_index(scores_, read->args)), 0);
    return is_same ? std::optional(point) : std::nullopt;
  }

  bool match_product() {
    const Reduction& sum = first_.reductions[0];
    Expr read;
    visit(form_.score, [&](const Expr& part) { read = part->memory == scores_ ? part : read; });
    const std::optional<Bindings> point = read ? find_point(read) : std::nullopt;
    if (!point || bare(sum.terms[0])->op != Op::Mul || !as_int(sum.axes[0].extent)) return false;
    form_.depth = sum.axes[0];
    algebra_.declare(form_.depth);
    for (const Expr& factor : bare(sum.terms[0])->args) {
      const Expr operand = cast(kFloat32, algebra_.simplify(substitute(bare(factor), *point)));
      Expr& role = uses(operand, form_.key.var) ? form_.key_element : form_.query;
      role = operand;
    }
    Bindings values = *point;
    values[sum.results[0]] = cast(sum.results[0]->type, ref(form_.product));
    const Expr score = substitute(first_.outputs[0].value, values);
    form_.score = rewrite(form_.score, [&](const Expr& part) { return equal(part, read) ? score : part; });
    return form_.query && form_.key_element;
  }

  /// The column is the axis that only the values have, and the row is the last that neither keys nor values have.
  bool assign_axes() {
    const auto in_scores = [&](const Var& var) {
      return uses(form_.query, var) || uses(form_.key_element, var) || uses(form_.score, var);
    };
    for (size_t i = last_.axes.size(); i-- > 0;) {
      const Axis& axis = last_.axes[i];
      if (!form_.column.var && !in_scores(axis.var) && as_int(axis.extent)) {
        form_.column = axis;
      } else if (!form_.row.var && !uses(form_.key_element, axis.var) && !uses(form_.value, axis.var)) {
        form_.row = axis;
      } else {
        form_.batch.insert(form_.batch.begin(), axis);
      }
    }
    if (!form_.row.var) form_.row = {make_var("row"), int32(1)};
    return form_.column.var != nullptr;
  }

  const Stage first_, last_;
  Memory scores_;
  Attention form_;
  Algebra algebra_;
  /// The results of the three reductions.
  std::vector<Var> others_;
};

/// The only stage that reads the only output of a stage, if that output is a temporary that nothing else writes.
std::optional<size_t> only_reader(const Dataflow& flow, size_t leaf) {
  const Stage* stage = flow.stage(leaf);
  if (stage == nullptr || stage->outputs.size() != 1 || !is_constant(stage->outputs[0].condition, 1))
    return std::nullopt;
  const Memory& tensor = stage->outputs[0].tensor;
  const Dataflow::Uses& uses = flow.uses(tensor);
  const bool is_passed_on = flow.is_replaceable(tensor) && tensor->scope == Scope::Global && uses.writers.size() == 1 &&
                            uses.readers.size() == 1 && uses.readers[0] > leaf &&
                            flow.run_together(leaf, uses.readers[0]);
  return is_passed_on ? std::optional(uses.readers[0]) : std::nullopt;
}

std::optional<Found> find_from(const Dataflow& flow, size_t leaf) {
  const std::optional<size_t> second = only_reader(flow, leaf);
  if (!second || !has_softmax(*flow.stage(*second))) return std::nullopt;
  const Stage& first = *flow.stage(leaf);
  if (first.reductions.size() != 1 || !is_plain(first.reductions[0], Op::Add)) return std::nullopt;
  Found found{.removal = {{*second, {*flow.stage(*second)}}}, .leaf = *second};
  if (flow.stage(*second)->reductions.size() == 2) {
    const std::optional<size_t> third = only_reader(flow, *second);
    const auto edit = third ? graph::inline_producer(flow, flow.stage(*second)->outputs[0].tensor) : std::nullopt;
    if (!edit || edit->at(*third).size() != 1) return std::nullopt;
    found = {.removal = *edit, .leaf = *third};
  }
  const Stage last = std::get<Stage>(std::exchange(found.removal.at(found.leaf), {})[0]);
  if (!has_softmax(last) || last.reductions.size() != 3 || !is_plain(last.reductions[2], Op::Add) ||
      last.outputs.size() != 1)
    return std::nullopt;
  const Memory& scores = first.outputs[0].tensor;
  const std::optional<Attention> attention = Matcher(first, last, scores).run();
  if (!attention) return std::nullopt;
  bool is_sound = last.outputs[0].tensor->scope == Scope::Global;
  map_exprs(*attention, [&](const Expr& expr) {
    is_sound &= !contains(expr, [&](const Expr& part) {
      return part->memory && (part->memory == scores || part->memory == last.outputs[0].tensor);
    });
    return expr;
  });
  for (const Memory& input : flow.footprint(leaf).read) is_sound &= !flow.is_written_within(input, leaf, found.leaf);
  found.attention = *attention;
  found.removal[leaf] = found.removal[*flow.uses(scores).allocation] = {};
  return is_sound ? std::optional(found) : std::nullopt;
}

}  // namespace

std::vector<Found> find_in_stages(const graph::Graph& graph) {
  const Dataflow flow(graph);
  std::vector<Found> all;
  std::unordered_set<size_t> taken;
  for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
    std::optional<Found> found = find_from(flow, leaf);
    if (!found || std::ranges::any_of(found->removal, [&](const auto& each) { return taken.contains(each.first); }))
      continue;
    for (const auto& [each, nodes] : found->removal) taken.insert(each);
    all.push_back(std::move(*found));
  }
  return all;
}

}  // namespace tir2cl::attention
