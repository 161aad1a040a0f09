#pragma once

#include "attention/kernels/tiling.h"
#include "codegen/options.h"
#include "ir/walk.h"

namespace tir2cl::attention {

/// A tiling, for the calls whose sizes meet a condition of the host.
struct Case {
  Tiling tiling;
  ir::Expr condition = ir::boolean(true);
  /// The condition in words. Empty for the last case of a plan, which takes all other calls.
  std::string name = {};
};

/// A call takes the first case that applies. Every tiling is right for every call.
using Plan = std::vector<Case>;

/// What `-O3` picks. It is empty if no tiling fits the target.
Plan choose_plan(const Attention& attention, const codegen::Target& target);

std::string to_string(const Plan& plan);

/// A condition in an operand that the host can decide, such as whether to apply a rotary embedding; or null.
ir::Expr find_host_choice(const Attention& attention);

/// The attention for the calls in which the condition has that value.
Attention given(const Attention& attention, const ir::Expr& condition, bool truth);

/// One statement of the host that launches the kernels.
ir::Stmt lower(const Attention& attention, const Plan& plan);

/// The same as a node of a graph. It also says which tilings were picked.
graph::Opaque with_kernels(const Attention& attention, const Plan& plan, const codegen::Context& context);

/// If a launch that is no stage is attention: gives it new kernels, says so, and returns true. If it only looks like
/// attention, this replaces its reason.
bool reschedule(graph::Opaque& launch, const codegen::Context& context);

}  // namespace tir2cl::attention
