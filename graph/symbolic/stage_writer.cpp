#include "graph/symbolic/stage_writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/symbolic/index_writer.h"
#include "graph/walk.h"
#include "ir/build.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Expr;
using ir::Op;
using Node = FormulaNode;

/// Names for the spatial axes, which follow the usual layouts.
std::vector<std::string> spatial_names(const Definition& definition) {
  const size_t count = definition.counters.size();
  std::vector<std::string> usual{"b", "c", "y", "x"};
  if (count <= 3) usual = {"b", "m", count == 1 ? "i" : "n"};
  if (definition.tensor->scope == ir::Scope::Texture) usual = {"b", "plane", "y", "x", "channel"};
  std::vector<std::string> names(count > usual.size() ? count - usual.size() : 0, "b");
  names.insert(names.end(), usual.end() - static_cast<ptrdiff_t>(count - names.size()), usual.end());
  return names;
}

std::string result_name(const Node& reduction) {
  if (reduction.reducer) return "result";
  return reduction.op == Op::Max ? "highest" : reduction.op == Op::Min ? "lowest" : "total";
}

bool may_divide_by_zero(const Formula& formula) {
  bool found = false;
  visit(formula, [&](const Formula& part) {
    if (part->kind != Node::Operation || part->op < Op::Div || part->op > Op::FloorMod || part->type.is_float()) return;
    const Node& divisor = *part->args[1];
    const bool is_constant =
        divisor.is(Op::Const) ? divisor.origin->int_value != 0 : divisor.index.is_constant() && divisor.index != 0;
    found |= !is_constant;
  });
  return found;
}

/// Whether a flat index strays so far from a small tensor that it would wrap, and might land inside, if it were put
/// together again from one `int32` for each axis.
bool strays_past_int32(const Index& flat, const ir::Exprs& shape) {
  ir::Wide reach = ir::Interval{flat.constant, flat.constant}.magnitude();
  for (const auto& [atom, factor] : flat.terms) {
    const bool is_fixed = atom->kind == AtomNode::Counter && extent_of(atom).is_constant();
    reach += ((is_fixed ? atom->range : ir::Interval{1, 1}) * factor).magnitude();
  }
  return reach > INT32_MAX &&
         std::ranges::all_of(shape, [](const Expr& extent) { return as_int(extent) && extent->type == ir::kInt32; });
}

class StageWriter {
 public:
  explicit StageWriter(Translator& translator) : translator_(translator), indices_(translator.saw_wide_sizes()) {}

  Stage run(const Definitions& definitions) && {
    const Definition& first = definitions[0];
    const std::vector<std::string> names = spatial_names(first);
    stage_.name = first.tensor->name;
    for (size_t i = 0; i < names.size(); ++i) stage_.axes.push_back(declare(first.counters[i], names[i]));
    spatial_ = indices_.variables;
    spatial_context_ = Context().inside(first.counters);
    for (const Definition& definition : definitions) {
      const Context context = definition.context();
      Output output{definition.tensor, element(definition.tensor, definition.value->type, definition.indices, context)};
      output.condition = write(definition.guard, spatial_context_);
      output.value = write(definition.value, context);
      stage_.outputs.push_back(std::move(output));
    }
    return std::move(stage_);
  }

 private:
  Axis declare(Atom counter, const std::string& name) {
    Expr extent = indices_.write(extent_of(counter), {});
    if (!Prover().proves_nonnegative(extent_of(counter))) extent = ir::binary(Op::Max, extent, 0);
    return {indices_.variables[counter] = ir::make_var(name, extent->type), extent};
  }

  /// One index for each axis of `shape`, if none of them needs a quotient that `flat` does not have.
  std::optional<Indices> unflatten(Index flat, const ir::Exprs& shape, const Context& context) {
    Atoms known;
    visit_atoms(flat, [&](Atom atom) { known.push_back(atom); });
    Indices indices(shape.size());
    for (size_t axis = shape.size(); axis-- > 1;) {
      const auto extent = translator_.to_index(shape[axis], {});
      if (!extent || (extent->is_constant() && extent->constant <= 0)) return std::nullopt;
      const Index rest = floor_div(flat, *extent, context.prover());
      bool is_new = false;
      visit_atoms(
          rest, [&](Atom atom) { is_new |= atom->kind == AtomNode::Quotient && std::ranges::count(known, atom) == 0; });
      if (is_new) return std::nullopt;
      indices[axis] = flat - rest * *extent;
      flat = rest;
    }
    indices[0] = flat;
    return indices;
  }

  ir::Exprs element(const ir::Memory& tensor, ir::Type type, Indices indices, const Context& context) {
    if (indices.size() == 1 && tensor->shape.size() > 1 && type == tensor->type &&
        !strays_past_int32(indices[0], tensor->shape))
      indices = unflatten(indices[0], tensor->shape, context).value_or(indices);
    ir::Exprs written;
    for (const Index& index : indices) written.push_back(indices_.write(index, context.prover()));
    return written;
  }

  /// And or Or. Two tests that say that an index is zero become one comparison.
  Expr write_connective(const Node& node, const Context& context) {
    Expr result = ir::boolean(node.op == Op::And);
    for (size_t i = 0; i < node.args.size(); ++i) {
      const Node& part = *node.args[i];
      const bool is_equality = node.op == Op::And && i + 1 < node.args.size() && part.kind == Node::Test &&
                               node.args[i + 1]->kind == Node::Test && node.args[i + 1]->index == -part.index;
      result = ir::binary(node.op, result,
                          is_equality ? indices_.write_test(node.args[++i]->index, true, context.prover())
                                      : write(node.args[i], context));
    }
    return result;
  }

  Expr write_operation(const Node& node, const Context& context) {
    if (node.op == Op::And || node.op == Op::Or) return write_connective(node, context);
    if (node.args.empty()) return node.origin;
    if (node.op == Op::Cast && node.args[0]->kind == Node::Number)
      return ir::cast(node.type, indices_.write(node.args[0]->index, context.prover()));
    ir::ExprNode written{.op = node.op, .type = node.type};
    if (node.origin) {
      written.location = node.origin->location;
      written.memory = node.origin->memory;
      written.intrinsic = node.origin->intrinsic;
    }
    const auto indices = node.op == Op::Load ? as_indices(node.args) : std::nullopt;
    if (indices) written.args = element(written.memory, node.type, *indices, context);
    for (size_t i = 0; !indices && i < node.args.size(); ++i) {
      const bool is_branch = node.op == Op::IfThenElse && i > 0;
      if (!is_branch) written.args.push_back(write(node.args[i], context));
      if (is_branch)
        written.args.push_back(write(node.args[i], context.assuming(i == 1 ? node.args[0] : negate(node.args[0]))));
    }
    return ir::make(std::move(written));
  }

  /// The reduction's axes: in the order of the load that uses the most of them, but with a texture's channels last.
  std::vector<Axis> declare_reduction_axes(const Formula& reduction) {
    Atoms counters = reduction->counters;
    std::vector<Indices> accesses;
    visit(reduction, [&](const Formula& part) {
      if (auto indices = part->is(Op::Load) ? as_indices(part->args) : std::nullopt)
        accesses.push_back(std::move(*indices));
    });
    const auto count_used = [&](const Indices& indices) {
      return std::ranges::count_if(counters, [&](Atom counter) { return layout_rank(counter, indices) > 0; });
    };
    const auto is_channel = [&](Atom counter) {
      return std::ranges::any_of(
          accesses, [&](const Indices& indices) { return indices.size() == 4 && indices[3].uses(counter); });
    };
    const Indices widest = accesses.empty() ? Indices() : std::ranges::max(accesses, {}, count_used);
    std::ranges::stable_sort(counters, std::greater(), [&](Atom counter) {
      return std::pair(!is_channel(counter), layout_rank(counter, widest));
    });
    std::vector<Axis> axes;
    for (const Atom counter : counters)
      axes.push_back(declare(counter, is_channel(counter) ? "lane" : window_name(counter, accesses)));
    return axes;
  }

  /// `ry` for an axis that slides a window along the spatial axis `y`, and otherwise `k`.
  std::string window_name(Atom counter, const std::vector<Indices>& accesses) const {
    for (const Indices& indices : accesses) {
      for (const Index& index : indices) {
        const double own = typical_magnitude(stride_of(index, counter));
        for (const Index::Term& term : index.terms) {
          const auto partner = spatial_.find(term.atom);
          const auto stride = static_cast<double>(std::abs(term.factor));
          const bool overlaps = stride >= own && stride < own * typical_magnitude(extent_of(counter));
          if (partner != spatial_.end() && overlaps && partner->second->name.size() == 1)
            return "r" + partner->second->name;
        }
      }
    }
    return "k";
  }

  /// Adds the reduction to the stage, unless it is there already, and gives its result.
  Expr write_reduction(const Formula& formula) {
    Node whole = *formula;
    whole.component = 0;
    whole.type = whole.args[1]->type;
    const Formula key = make(std::move(whole));
    for (size_t i = 0; i < written_.size(); ++i) {
      if (equal(written_[i], key)) return ir::ref(stage_.reductions[i].results[formula->component]);
    }
    // The reduction moves out of the conditions and the reductions around it, so only the spatial axes are in scope.
    auto outer = std::exchange(indices_.variables, spatial_);
    Reduction reduction{declare_reduction_axes(formula)};
    reduction.reducer = formula->reducer ? *formula->reducer : reducer_of(formula->op, formula->type);
    const Context context = spatial_context_.inside(formula->counters);
    reduction.condition = write(formula->args[0], context);
    for (size_t i = 1; i < formula->args.size(); ++i) {
      reduction.terms.push_back(write(formula->args[i], context.assuming(formula->args[0])));
      reduction.results.push_back(ir::make_var(result_name(*formula), formula->args[i]->type));
    }
    indices_.variables = std::move(outer);
    written_.push_back(key);
    return ir::ref(stage_.reductions.emplace_back(std::move(reduction)).results[formula->component]);
  }

  Expr write(const Formula& formula, const Context& context) {
    switch (formula->kind) {
      case Node::Number:
        if (formula->index.is_constant()) return ir::constant(formula->type, formula->index.constant);
        return ir::cast(formula->type, indices_.write(formula->index, context.prover()));
      case Node::Test: return indices_.write_test(formula->index, false, context.prover());
      case Node::Operation: return write_operation(*formula, context);
      case Node::Reduce:
        if (context.size() > spatial_context_.size() && may_divide_by_zero(formula))
          throw Refusal{"a reduction that divides integers stands under a condition"};
        return write_reduction(formula);
      default: throw Refusal{formula->reason};
    }
  }

  Translator& translator_;
  IndexWriter indices_;
  Stage stage_;
  std::unordered_map<Atom, ir::Var> spatial_;
  Context spatial_context_;
  /// The formula of each of the stage's reductions.
  Formulas written_;
};

}  // namespace

Stage write_stage(const Definitions& definitions, Translator& translator) {
  try {
    return StageWriter(translator).run(definitions);
  } catch (const ir::ProgramError&) {
    throw Refusal{"its formula is larger than an expression may be"};
  }
}

}  // namespace tir2cl::graph::symbolic
