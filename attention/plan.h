#pragma once

#include "attention/kernels/tiling.h"
#include "codegen/options.h"

namespace tir2cl::attention {

/// The tilings of one attention.
struct Plan {
  Tiling usual;
  /// For the calls in which `is_long` holds, if that is not null.
  Tiling when_long;
  /// A condition on the host's sizes: there are few sequences, and they seem to be long.
  ir::Expr is_long;
};

/// What `-O3` picks. It gives nothing if no tiling fits the target.
std::optional<Plan> choose_plan(const Attention& attention, const codegen::Target& target);

std::string to_string(const Plan& plan);

/// One statement of the host that launches the kernels.
ir::Stmt lower(const Attention& attention, const Plan& plan);

/// If a launch that is no stage is attention: gives it new kernels, says so, and returns true. If it only looks like
/// attention, this replaces its reason.
bool reschedule(graph::Opaque& launch, const codegen::Context& context);

}  // namespace tir2cl::attention
