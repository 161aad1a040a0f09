// Reads from a stage what scheduling needs: which axes each operand depends on, how each access moves through memory,
// and how much arithmetic a point takes. In `sum(image[y + ry, k] * weights[k, ry, c])` the two factors are the
// operands, since the first is the same for every c and the second for every y.

#include "schedule/workload.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <set>

#include "graph/walk.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "runtime/text.h"

namespace tir2cl::schedule {
namespace {

using namespace ir;
using ExprSet = std::unordered_set<Expr, ExprHash, ExprEqual>;

/// A division or a function such as `exp` takes about this many instructions.
constexpr double kSlowOperation = 8;
/// Strides are averaged over this many steps, which spans a word of packed weights or a group that shares a scale.
constexpr int64_t kProbeSteps = 128;

class Analyser {
 public:
  Analyser(const graph::Stage& stage, Sizes sizes) : workload_{stage}, sizes_(std::move(sizes)) {}

  std::optional<Workload> run() {
    const graph::Stage& stage = workload_.stage;
    for (const graph::Axis& axis : stage.axes) add_axis(axis, stage.reductions.size());
    for (size_t i = 0; i < stage.reductions.size(); ++i) {
      for (const graph::Axis& axis : stage.reductions[i].axes) add_axis(axis, i);
    }
    if (workload_.axes.size() > kMaxAxes ||
        std::ranges::any_of(workload_.axes, [](const Axis& axis) { return axis.extent > kLongestAxis; }))
      return std::nullopt;
    AxisSet reduced_over = 0;
    for (const graph::Reduction& reduction : stage.reductions) reduced_over |= add_reduction(reduction);
    for (size_t i = 0; i < stage.axes.size(); ++i)
      workload_.axes[i].is_broadcast = !stage.reductions.empty() && (reduced_over & only(i)) == 0;
    add_outputs();
    return find_channel_axis() ? std::optional(std::move(workload_)) : std::nullopt;
  }

 private:
  void add_axis(const graph::Axis& axis, size_t phase) {
    std::string name = axis.var->name;
    while (!names_.insert(name).second) name += '\'';
    const auto fixed = as_int(axis.extent);
    const auto divisor = static_cast<int64_t>(Simplifier().sum_of(axis.extent).common_factor());
    workload_.axes.push_back({.var = axis.var,
                              .symbolic_extent = axis.extent,
                              .name = name,
                              .phase = phase,
                              .is_spatial = phase == workload_.stage.reductions.size(),
                              .extent = std::max<int64_t>(sizes_.evaluate(axis.extent), 1),
                              .is_constant = fixed.has_value(),
                              .divisor = std::max<int64_t>(divisor, 1)});
    sizes_.set(axis.var, 0);
  }

  /// Two reductions may count with the same variables, so only the axes of the phase in hand are looked at.
  bool is_in_scope(const Axis& axis) const { return axis.is_spatial || axis.phase + 1 == workload_.phases.size(); }

  AxisSet axes_of(const Expr& expr) const {
    AxisSet axes = 0;
    visit(expr, [&](const Expr& part) {
      for (size_t i = 0; part->var && i < workload_.axes.size(); ++i)
        axes |= workload_.axes[i].var == part->var && is_in_scope(workload_.axes[i]) ? only(i) : 0;
    });
    return axes;
  }

  std::vector<double> strides_of(const std::function<int64_t()>& position) {
    std::vector<double> strides;
    const auto origin = static_cast<double>(position());
    for (const Axis& axis : workload_.axes) {
      const auto stride_over = [&](int64_t steps) {
        sizes_.set(axis.var, steps);
        const auto moved = static_cast<double>(position());
        sizes_.set(axis.var, 0);
        return std::abs(moved - origin) / static_cast<double>(steps);
      };
      const double first = is_in_scope(axis) ? stride_over(1) : 0;
      const auto steps = std::bit_floor<uint64_t>(std::clamp<int64_t>(axis.extent - 1, 1, kProbeSteps));
      strides.push_back(first > 0 || !is_in_scope(axis) ? first : stride_over(static_cast<int64_t>(steps)));
    }
    return strides;
  }

  Access access_of(const Memory& tensor, const Exprs& indices) {
    Access access{tensor, strides_of([&] { return sizes_.position(tensor, indices); })};
    access.bytes = static_cast<double>(sizes_.evaluate(element_count(tensor))) * tensor->type.bytes();
    if (tensor->scope != Scope::Texture) return access;
    const Expr zero = int32(0);
    access.column_strides = strides_of([&] { return sizes_.position(tensor, {indices[0], zero, zero, indices[3]}); });
    access.row_strides = strides_of([&] { return sizes_.evaluate(indices[2] * tensor->image.height + indices[1]); });
    return access;
  }

  /// The instructions that `expr` takes besides those in `counted`. Arithmetic on indices is left to the cost of a
  /// read.
  double count_operations(const Expr& expr, ExprSet& counted) {
    const bool is_data = expr->reads_memory || expr->type.is_float();
    if (!is_data || expr->args.empty() || expr->op == Op::Load || !counted.insert(expr).second) return 0;
    // `decode_fields` makes one instruction of the shift, the mask and the conversion.
    if (expr->op == Op::Cast && expr->type == kFloat32 && expr->args[0]->op == Op::BitAnd) return 1;
    const bool is_slow = expr->op == Op::Call || expr->op == Op::Div || expr->op == Op::FloorDiv;
    workload_.phases.back().has_slow_operation |= is_slow && expr->type.is_float();
    double count = is_slow ? kSlowOperation : 1;
    if (expr->op == Op::IfThenElse || (expr->op == Op::Add && has_product(expr))) count = 0;
    for (const Expr& arg : expr->args) count += count_operations(arg, counted);
    return count;
  }

  static bool has_product(const Expr& sum) { return sum->args[0]->op == Op::Mul || sum->args[1]->op == Op::Mul; }

  /// Whether nothing is gained by taking an expression apart, since all of its reads depend on the same axes. Where
  /// several outputs share the value, only the spatial axes count, so a packed weight and its scale are one operand.
  bool is_one_operand(const Expr& expr) const {
    if (expr->op == Op::Load || is_lazy(expr->op)) return true;
    const AxisSet axes = axes_of(expr);
    const AxisSet counted = (summed_for_ & ~axes) != 0 ? summed_for_ : ~AxisSet{0};
    return !uses_result(expr) && std::ranges::all_of(expr->args, [&](const Expr& arg) {
      // The fields of a packed word have one more axis than the word.
      const bool is_packed = expr->op == Op::ShiftRight && !expr->args[1]->reads_memory;
      return !arg->reads_memory || ((is_packed || ((axes_of(arg) ^ axes) & counted) == 0) && is_one_operand(arg));
    });
  }

  bool uses_result(const Expr& expr) const {
    return contains(expr, [&](const Expr& part) { return results_.contains(part->var); });
  }

  /// Appends the values of the operands of `expr` that are not in `found` yet.
  void find_operands(const Expr& expr, ExprSet& found, Exprs& values) const {
    if (!expr->reads_memory) return;
    if (!is_one_operand(expr)) {
      for (const Expr& arg : expr->args) find_operands(arg, found, values);
    } else if (found.insert(expr).second) {
      values.push_back(expr);
    }
  }

  bool are_alike(const Expr& first, const Expr& second) const {
    const auto tensors_of = [](const Expr& value) {
      std::set<Memory> tensors;
      visit(value, [&](const Expr& part) {
        if (part->op == Op::Load) tensors.insert(part->memory);
      });
      return tensors;
    };
    return first->type == second->type && axes_of(first) == axes_of(second) && tensors_of(first) == tensors_of(second);
  }

  void add_operands(const Exprs& values, bool is_unconditional, bool joins_alike) {
    std::vector<Exprs> groups;
    for (const Expr& value : values) {
      const auto group =
          std::ranges::find_if(groups, [&](const Exprs& each) { return joins_alike && are_alike(each[0], value); });
      (group != groups.end() ? *group : groups.emplace_back()).push_back(value);
    }
    for (const Exprs& group : groups) workload_.phases.back().operands.push_back(operand_of(group, is_unconditional));
  }

  Operand operand_of(const Exprs& values, bool is_unconditional) {
    const Expr& first = values[0];
    Operand operand{values, axes_of(first)};
    operand.is_table =
        first->op == Op::Load && first->memory->scope == Scope::Constant && !first->args[0]->reads_memory;
    operand.can_be_cached =
        is_unconditional && workload_.phases.size() == 1 && !first->type.is_bool() && !operand.is_table;
    ExprSet counted, reads;
    for (const Expr& value : values) {
      operand.operations += count_operations(value, counted);
      visit(value, [&](const Expr& part) {
        if (part->op == Op::IfThenElse) operand.guarded_by |= axes_of(part->args[0]);
        if (part->op != Op::Load || !reads.insert(part).second) return;
        operand.reads.push_back(access_of(part->memory, part->args));
        if (std::ranges::count(workload_.stage.outputs, part->memory, &graph::Output::tensor) > 0)
          operand.can_be_cached = false;
      });
    }
    std::ranges::stable_sort(operand.reads, std::greater(), [&](const Access& read) {
      return sizes_.evaluate(element_count(read.tensor)) * read.tensor->type.bytes();
    });
    if (operand.can_be_cached) find_windows(operand);
    return operand;
  }

  /// Whether a step along the spatial axis is the same to `value` as `stride` steps along the reduction axis, even
  /// where that axis is taken past its end.
  bool slides(const Expr& value, const Window& window) const {
    const Axis& spatial = workload_.axes[window.spatial];
    const Axis& reduction = workload_.axes[window.reduction];
    Simplifier facts;
    for (const Axis& axis : workload_.axes) {
      if (axis.is_constant) facts.declare(axis.var, {0, axis.extent - 1});
    }
    facts.declare(reduction.var, {0, spatial.extent * window.stride + reduction.extent});
    return equal(facts.simplify(substitute(value, {{spatial.var, ref(spatial.var) + 1}})),
                 facts.simplify(substitute(value, {{reduction.var, ref(reduction.var) + window.stride}})));
  }

  void find_windows(Operand& operand) const {
    const std::vector<double>& strides = operand.reads[0].strides;
    AxisSet left = operand.axes;
    for (size_t spatial = 0; spatial < workload_.stage.axes.size(); ++spatial) {
      for (size_t reduction = workload_.stage.axes.size(); reduction < strides.size(); ++reduction) {
        const AxisSet both = only(spatial) | only(reduction);
        if ((left & both) != both || strides[reduction] == 0 || !workload_.axes[spatial].is_constant ||
            !workload_.axes[reduction].is_constant)
          continue;
        const Window window{spatial, reduction, std::lround(strides[spatial] / strides[reduction])};
        if (window.stride < 1 || window.stride >= workload_.axes[reduction].extent ||
            !std::ranges::all_of(operand.values, [&](const Expr& value) { return slides(value, window); }))
          continue;
        operand.windows.push_back(window);
        left &= ~both;
      }
    }
  }

  static bool is_product_of(const Expr& term, const ExprSet& operands) {
    if (operands.contains(term)) return true;
    return (term->op == Op::Mul || term->op == Op::Cast) &&
           std::ranges::all_of(term->args, [&](const Expr& arg) { return is_product_of(arg, operands); });
  }

  /// Gives the axes on which the reduction depends.
  AxisSet add_reduction(const graph::Reduction& reduction) {
    const graph::Reducer& reducer = reduction.reducer;
    Phase& phase =
        workload_.phases.emplace_back(Phase{.type = reduction.terms[0]->type, .values = reducer.left.size()});
    AxisSet axes = axes_of(reduction.condition);
    ExprSet operands;
    Exprs values;
    Bindings terms;
    for (size_t i = 0; i < reduction.terms.size(); ++i) {
      axes |= axes_of(reduction.terms[i]);
      summed_for_ = axes & static_cast<AxisSet>((uint64_t{1} << workload_.stage.axes.size()) - 1);
      find_operands(reduction.terms[i], operands, values);
      terms[reducer.right[i]] = reduction.terms[i];
    }
    const bool has_sums = graph::has_separate_sums(reducer);
    add_operands(values, is_constant(reduction.condition, 1), /*joins_alike=*/has_sums && phase.values > 1);
    phase.sums_products = has_sums && std::ranges::all_of(reduction.terms, [&](const Expr& term) {
                            return is_product_of(term, operands);
                          });
    phase.is_plain_reduction = graph::operator_of(reducer) && is_constant(reduction.condition, 1);
    const Exprs factors = has_sums ? factors_of(reduction.terms[0], phase) : Exprs();
    for (Operand& operand : phase.operands) {
      const auto is_operand = [&](const Expr& part) { return operand.has_value(part); };
      operand.is_factor =
          std::ranges::any_of(factors, is_operand) &&
          std::ranges::count_if(factors, [&](const Expr& each) { return contains(each, is_operand); }) == 1;
    }
    summed_for_ = 0;
    for (const Expr& step : reducer.combined) phase.operations += count_operations(substitute(step, terms), operands);
    results_.insert(reduction.results.begin(), reduction.results.end());
    return axes;
  }

  void add_outputs() {
    const auto& outputs = workload_.stage.outputs;
    Phase& phase = workload_.phases.emplace_back(Phase{.type = outputs[0].value->type});
    const bool is_unconditional =
        std::ranges::all_of(outputs, [](const graph::Output& output) { return is_constant(output.condition, 1); });
    ExprSet operands;
    Exprs values;
    for (const graph::Output& output : outputs) {
      find_operands(output.value, operands, values);
      workload_.writes.push_back(access_of(output.tensor, output.indices));
    }
    add_operands(values, is_unconditional, /*joins_alike=*/false);
    for (const graph::Output& output : outputs) phase.operations += count_operations(output.value, operands);
  }

  /// A texel is written whole, so its channels must be one axis on which nothing else of the store depends.
  bool find_channel_axis() {
    for (const graph::Output& output : workload_.stage.outputs) {
      if (output.tensor->scope != Scope::Texture || output.tensor->image.lanes == 1) continue;
      if (workload_.stage.axes.empty()) return false;
      const size_t last = workload_.stage.axes.size() - 1;
      const Exprs& at = output.indices;
      const AxisSet others = axes_of(at[0]) | axes_of(at[1]) | axes_of(at[2]) | axes_of(output.condition);
      if (axes_of(at[3]) != only(last) || (others & only(last)) != 0 ||
          !is_constant(workload_.axes[last].symbolic_extent, output.tensor->image.lanes))
        return false;
      workload_.channel_axis = last;
    }
    return true;
  }

  Workload workload_;
  Sizes sizes_;
  std::set<std::string> names_;
  std::unordered_set<Var> results_;
  /// The spatial axes on which the reduction in hand depends.
  AxisSet summed_for_ = 0;
};

}  // namespace

Exprs factors_of(const Expr& term, const Phase& phase) {
  const auto is_term = [&](const Operand& operand) { return operand.has_value(term); };
  if (term->op != Op::Mul || std::ranges::any_of(phase.operands, is_term)) return {term};
  Exprs factors = factors_of(term->args[0], phase);
  std::ranges::copy(factors_of(term->args[1], phase), std::back_inserter(factors));
  return factors;
}

std::optional<Workload> analyse(const graph::Stage& stage, const Sizes& sizes) { return Analyser(stage, sizes).run(); }

std::string describe(const Workload& workload, const Schedule& schedule) {
  if (schedule.empty()) return "one work-item";
  return runtime::join(schedule, "; ", [&](const Action& action) {
    const std::string& subject = action.is_about_operand()
                                     ? workload.phases[0].operands[action.subject].reads[0].tensor->name
                                     : workload.axes[action.subject].name;
    if (action.kind == Action::Reorder || action.kind == Action::Prefetch)
      return fmt::format("{} {}", name_of(action.kind), subject);
    const std::string amount =
        action.kind == Action::Fuse ? workload.axes[action.amount].name : std::to_string(action.amount);
    return fmt::format("{} {} {}", name_of(action.kind), subject, amount);
  });
}

}  // namespace tir2cl::schedule
