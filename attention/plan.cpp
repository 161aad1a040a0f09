// Chooses the kernels of an attention, and writes the host's choice among them:
//
//   if rotary_mode == 1:                     the operands have a branch that only a scalar parameter decides
//       if pages * 16 > sequences * 2048:    the page table is long
//           split kernel; merge kernel
//       else:
//           one kernel
//   else: ...

#include "attention/plan.h"

#include <fmt/core.h>

#include "attention/algebra.h"
#include "attention/kernels/blocks.h"
#include "attention/kernels/streaming.h"
#include "attention/kernels/writer.h"
#include "attention/raise/raise.h"
#include "codegen/host_expr.h"

namespace tir2cl::attention {
namespace {

using namespace ir;

/// Each choice doubles the number of kernels.
constexpr int kMostHostChoices = 2;

/// About how many keys all sequences have together, from the length of the table of their pages. Null if none is read.
Expr estimate_keys(const Attention& attention) {
  Expr estimate;
  visit(attention.value, [&](const Expr& table) {
    if (table->op != Op::Load || !table->type.is_integer() || table->args.size() != 1) return;
    visit(table->args[0], [&](const Expr& page) {
      if (!estimate && page->op == Op::FloorDiv && as_int(page->args[1]) && uses(page, attention.key.var))
        estimate = element_count(table->memory) * page->args[1];
    });
  });
  return estimate;
}

/// A condition in an operand that the host can decide, or null.
Expr find_host_choice(const Attention& attention) {
  std::vector<graph::Axis> axes = attention.batch;
  axes.insert(axes.end(), {attention.row, attention.key, attention.depth, attention.column});
  Expr found;
  for (const Expr& operand : {attention.query, attention.key_element, attention.value}) {
    visit(operand, [&](const Expr& part) {
      if (found || part->op != Op::IfThenElse || !part->type.is_float()) return;
      const Expr& condition = part->args[0];
      const bool is_uniform =
          std::ranges::none_of(axes, [&](const graph::Axis& axis) { return uses(condition, axis.var); });
      if (is_uniform && codegen::to_size_expr(condition, [](const Var& var) { return var->name; })) found = condition;
    });
  }
  return found;
}

Block launches(const Attention& attention, const Tiling& tiling) {
  return is_streamed(attention) ? stream(attention, tiling) : Block{in_blocks(attention, tiling)};
}

Block specialise(const Attention& attention, const Plan& plan, int choices) {
  const auto branch = [&](const Expr& condition, Block then_body, Block else_body) {
    return Block{make_stmt(If{condition, std::move(then_body), std::move(else_body)}, attention.location)};
  };
  if (const Expr condition = choices > 0 ? find_host_choice(attention) : nullptr) {
    const auto given = [&](bool truth) {
      Algebra algebra;
      algebra.assume(condition, truth);
      return specialise(map_exprs(attention, [&](const Expr& expr) { return algebra.simplify(expr); }), plan,
                        choices - 1);
    };
    return branch(condition, given(true), given(false));
  }
  if (!plan.is_long) return launches(attention, plan.usual);
  return branch(plan.is_long, launches(attention, plan.when_long), launches(attention, plan.usual));
}

}  // namespace

std::optional<Plan> choose_plan(const Attention& attention, const codegen::Target& target) {
  const auto nearest = [&](const Tiling& preferred) -> std::optional<Tiling> {
    for (const Tiling& tiling : tilings_near(attention, preferred, target)) {
      if ((tiling.splits > 1) == (preferred.splits > 1)) return tiling;
    }
    return std::nullopt;
  };
  if (!is_streamed(attention)) {
    const auto tiling = nearest(
        target.declares_group_size
            ? Tiling{.items = 128, .rows = 32, .keys = 64, .lanes = 16, .depths = 64, .unroll = 4, .prefetch = 1}
            : Tiling{.items = 128, .rows = 32, .keys = 64, .lanes = 16, .depths = 16});
    return tiling ? std::optional(Plan{*tiling}) : std::nullopt;
  }
  const int64_t rows = attention.row.extent->int_value;
  const auto whole =
      nearest(target.declares_group_size ? Tiling{.items = 1024, .keys = 512, .lanes = 8, .slices = 4, .prefetch = 1}
                                         : Tiling{.items = 128, .rows = rows, .keys = 32, .lanes = 8});
  const auto split =
      nearest(target.declares_group_size
                  ? Tiling{.items = 256, .rows = rows, .keys = 64, .lanes = 8, .splits = 32, .prefetch = 1}
                  : Tiling{.items = 128, .rows = rows, .keys = 32, .lanes = 8, .splits = 8});
  if (!whole) return std::nullopt;
  const Expr keys = estimate_keys(attention);
  if (!split || !keys) return Plan{*whole};
  // Splitting pays once the keys of one group take longer than a second launch, and while units would stand idle.
  const int64_t long_sequence = target.declares_group_size ? 2048 : 128;
  const Expr sequences =
      cast(kInt64, count_points(std::span(attention.batch).first(std::min<size_t>(attention.batch.size(), 1))));
  const Expr is_idle = less(count_points(attention.batch), target.compute_units * 8);
  return Plan{*whole, *split, both(less(sequences * long_sequence, keys), is_idle)};
}

std::string to_string(const Plan& plan) {
  return to_string(plan.usual) + (plan.is_long ? "; and for long sequences: " + to_string(plan.when_long) : "");
}

Stmt lower(const Attention& attention, const Plan& plan) {
  Block block = specialise(attention, plan, kMostHostChoices);
  return block.size() == 1 ? block[0] : make_stmt(If{boolean(true), std::move(block)}, attention.location);
}

bool reschedule(graph::Opaque& launch, const codegen::Context& context) {
  if (!may_be_attention(launch.stmt)) return false;
  const auto raised = raise(launch.stmt);
  const auto* attention = std::get_if<Attention>(&raised);
  const std::optional<Plan> plan =
      attention != nullptr ? choose_plan(*attention, context.options.target) : std::nullopt;
  if (!plan) {
    launch.reason = attention != nullptr ? "no tile of its attention fits the target" : std::get<std::string>(raised);
    return false;
  }
  context.explain(attention->location, fmt::format("this kernel is attention, and is tiled as: {}", to_string(*plan)));
  launch.stmt = lower(*attention, *plan);
  return true;
}

}  // namespace tir2cl::attention
