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

Block branch(const Attention& attention, const Expr& condition, Block then_body, Block else_body) {
  return {make_stmt(If{condition, std::move(then_body), std::move(else_body)}, attention.location)};
}

Block launches(const Attention& attention, std::span<const Case> cases) {
  const Tiling& tiling = cases[0].tiling;
  const Block first = is_streamed(attention) ? stream(attention, tiling) : Block{in_blocks(attention, tiling)};
  return cases.size() == 1 ? first
                           : branch(attention, cases[0].condition, first, launches(attention, cases.subspan(1)));
}

Block specialise(const Attention& attention, const Plan& plan, int choices) {
  const Expr condition = choices > 0 ? find_host_choice(attention) : nullptr;
  if (!condition) return launches(attention, plan);
  const auto side = [&](bool truth) { return specialise(given(attention, condition, truth), plan, choices - 1); };
  return branch(attention, condition, side(true), side(false));
}

/// The tilings to aim at. Those for NVIDIA's GPUs were measured on an H100. The others keep a work-item's registers and
/// a group's shared memory low enough for an Adreno to hold several groups.
Plan preferred_plan(const Attention& attention, const codegen::Target& target) {
  const bool is_nvidia = target.declares_group_size;
  if (!is_streamed(attention)) {
    if (is_nvidia)
      return {{{.items = 64, .rows = 16, .keys = 128, .lanes = 16, .depths = 32, .unroll = 4, .prefetch = 1}}};
    if (attention.columns() <= 32) return {{{.items = 128, .rows = 64, .keys = 32, .lanes = 8, .depths = 16}}};
    // An Adreno's compiler starts the reads of a whole tile of scores at once.
    const auto reads_by_key = [&](const Expr& part) { return part->op == Op::Load && uses(part, attention.key.var); };
    const bool is_from_memory = contains(attention.visible, reads_by_key) || contains(attention.score, reads_by_key);
    return {{{.items = 128, .rows = 32, .keys = is_from_memory ? 32 : 64, .lanes = 16, .depths = 16}}};
  }
  Tiling usual{.items = 128, .rows = attention.row.extent->int_value, .keys = 128, .lanes = 4, .unroll = 2};
  if (is_nvidia) usual = {.items = 256, .rows = usual.rows, .keys = 64, .lanes = 8, .prefetch = 1};
  Plan plan;
  const std::span<const graph::Axis> batch(attention.batch);
  const Expr points = count_points(batch);
  // Splitting pays once the keys of one group take longer than a second launch, and while units would stand idle.
  if (const Expr keys = estimate_keys(attention); keys && !batch.empty()) {
    const Expr is_long = less(cast(kInt64, batch[0].extent) * (is_nvidia ? 1792 : 256), keys);
    plan.push_back({usual, both(is_long, less(points, target.compute_units * 4)), "a few long sequences"});
    plan.back().tiling.splits = is_nvidia ? 32 : 4;
  }
  // A launch costs so much there that it is quicker to fill the units with groups that read the same keys.
  if (is_nvidia) {
    plan.push_back({{.items = 1024, .keys = 1024, .lanes = 4, .unroll = 4, .slices = 4},
                    less(points * usual.rows, target.compute_units),
                    "a few sequences"});
  }
  plan.push_back({usual});
  // With fixed sizes, the choice is made here.
  std::erase_if(plan, [](const Case& each) { return is_constant(each.condition, 0); });
  if (is_constant(plan[0].condition, 1)) return {{plan[0].tiling}};
  return plan;
}

}  // namespace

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

Attention given(const Attention& attention, const Expr& condition, bool truth) {
  Algebra algebra;
  algebra.assume(condition, truth);
  return map_exprs(attention, [&](const Expr& expr) { return algebra.simplify(expr); });
}

Plan choose_plan(const Attention& attention, const codegen::Target& target) {
  Plan plan = preferred_plan(attention, target);
  for (Case& each : plan) {
    const std::vector<Tiling> tilings = tilings_near(attention, each.tiling, target);
    if (tilings.empty()) return {};
    each.tiling = tilings[0];
  }
  return plan;
}

std::string to_string(const Plan& plan) {
  std::string text = to_string(plan.back().tiling);
  for (const Case& each : plan) {
    if (!each.name.empty()) text += fmt::format("; for {}: {}", each.name, to_string(each.tiling));
  }
  return text;
}

Stmt lower(const Attention& attention, const Plan& plan) {
  Block block = specialise(attention, plan, kMostHostChoices);
  return block.size() == 1 ? block[0] : make_stmt(If{boolean(true), std::move(block)}, attention.location);
}

graph::Opaque with_kernels(const Attention& attention, const Plan& plan, const codegen::Context& context) {
  context.explain(attention.location, fmt::format("this is attention, and is tiled as: {}", to_string(plan)));
  return {lower(attention, plan), "it is attention", std::make_shared<Attention>(attention)};
}

bool reschedule(graph::Opaque& launch, const codegen::Context& context) {
  if (!may_be_attention(launch.stmt)) return false;
  const auto raised = raise(launch.stmt);
  const auto* attention = std::get_if<Attention>(&raised);
  const Plan plan = attention != nullptr ? choose_plan(*attention, context.options.target) : Plan();
  if (plan.empty()) {
    launch.reason = attention != nullptr ? "no tile of its attention fits the target" : std::get<std::string>(raised);
    return false;
  }
  launch = with_kernels(*attention, plan, context);
  return true;
}

}  // namespace tir2cl::attention
