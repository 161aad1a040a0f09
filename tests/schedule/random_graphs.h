#pragma once

#include "schedule/problem.h"

namespace tir2cl::testing {

/// One to three stages, of which each may read what the last one wrote. They have odd and symbolic extents, windows
/// with padding, textures, several reductions, reducers of two values, several outputs, and updates in place.
graph::Graph random_graph(schedule::Random& random);

/// A valid schedule that is far from the plain one, and that no cost model has chosen.
schedule::Schedule random_schedule(const schedule::Problem& problem, schedule::Random& random);

}  // namespace tir2cl::testing
