#pragma once

#include "verify/interpreter/launch.h"

namespace tir2cl::ir::interpreter {

/// Gives a memory's layout, sharing and allocation. The flag says whether it is allocated in the body being translated.
using RegionMaker = std::function<Region(const Memory&, bool)>;

/// Fills in the bytecode, regions and sites of a launch whose grid is set. `host` holds the variables bound outside.
void translate(Launch& launch, const Block& body, const Bindings& host, const RegionMaker& make_region,
               uint64_t rounding_seed);

/// The lanes that each work-item needs, for every loop over virtual threads in `body` to have one per iteration.
int64_t count_replicas(const Block& body, const Bindings& host);

/// Whether `evaluate` can give the value.
bool is_known(const Expr& expr, const Bindings& bindings);

/// `evaluate` for a scalar integer.
int64_t evaluate_integer(const Expr& expr, const Bindings& bindings);

}  // namespace tir2cl::ir::interpreter
