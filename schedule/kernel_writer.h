#pragma once

#include "graph/walk.h"
#include "ir/build.h"
#include "schedule/counters.h"

namespace tir2cl::schedule {

/// What the parts of the lowering share while they write one kernel.
struct KernelWriter {
  const Workload& workload;
  const Nest& nest;
  const Counters counters;
  const ir::Location location = workload.stage.location;
  /// The `threadIdx` axes, from x to z.
  LoopAxes items = {};
  ir::Block allocations = {};

  ir::Memory allocate(const std::string& name, ir::Type type, ir::Scope scope, int64_t count) {
    ir::Memory memory = make_memory(name, type, scope, count);
    allocations.push_back(make_stmt(ir::Alloc{memory}, location));
    return memory;
  }

  ir::Stmt assign(const ir::Expr& element, const ir::Expr& value) const {
    return make_stmt(ir::Store{element->memory, element->args, value}, location);
  }

  ir::Stmt barrier() const { return make_stmt(ir::Barrier{}, location); }

  /// Loops around `body`, the first of them innermost. A loop of one trip is left out.
  ir::Block repeat(ir::For::Kind kind, const LoopAxes& loop_axes, ir::Block body) const {
    for (const auto& [var, extent] : loop_axes) {
      body = extent == 1 ? substitute(body, {{var, ir::int32(0)}})
                         : ir::Block{loop(kind, var, extent, std::move(body), location)};
    }
    return body;
  }

  ir::Block repeat(const graph::Axis& axis, ir::Block body) const {
    const ir::Expr zero = constant(axis.var->type, 0);
    if (is_constant(axis.extent, 1)) return substitute(body, {{axis.var, zero}});
    return {make_stmt(ir::For{ir::For::Serial, axis.var, zero, axis.extent, std::move(body)}, location)};
  }

  /// The factors of one kind that belong to one phase, or without a phase those that belong to all.
  LoopAxes factors(Action::Kind kind, std::optional<size_t> phase = {}) const {
    LoopAxes found;
    for (size_t i = 0; i < nest.factors.size(); ++i) {
      if (nest.factors[i].kind == kind && nest.factors[i].phase == phase) found.push_back(counters.factors[i]);
    }
    return found;
  }

  /// The remainders of one phase, or without a phase those of the grid, apart from those with a single step.
  std::vector<graph::Axis> remainders(std::optional<size_t> phase = {}) const {
    std::vector<graph::Axis> found;
    for (size_t i = 0; i < nest.remainders.size(); ++i) {
      if (nest.remainders[i].phase == phase && !is_constant(counters.remainders[i].extent, 1))
        found.push_back(counters.remainders[i]);
    }
    return found;
  }

  /// Runs `body` for each of the accumulators of a work-item.
  ir::Block for_each_output(ir::Block body) const {
    return repeat(ir::For::Unrolled, factors(Action::Tile),
                  repeat(ir::For::Vectorized, factors(Action::Vectorize), std::move(body)));
  }
};

/// Replaces each distinct read in `values`, with any condition around it, by what `hold` makes of it. Registers that
/// are filled ahead take only the reads, since arithmetic such as decoding would wait for those and need more room.
ir::Exprs map_reads(ir::Exprs values, const ir::ExprMap& hold);

}  // namespace tir2cl::schedule
