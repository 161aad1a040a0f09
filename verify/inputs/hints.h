#pragma once

#include <array>
#include <map>
#include <set>
#include <vector>

#include "runtime/program.h"
#include "verify/dataflow.h"
#include "verify/equivalence/changes.h"

namespace tir2cl::verify {

/// What the texts of two sides suggest of where they may differ.
struct Hints {
  /// The constants in and around the edit, the likeliest first.
  std::vector<double> near_edit;
  /// Those that the sides compute with anywhere.
  std::vector<double> constants;
  /// The integers that sizes and counters are compared with, bounded by or divided by.
  std::vector<int64_t> edges;
  /// For each symbolic size, the integers that the edit compares it with.
  std::map<std::string, std::set<int64_t>> size_bounds;
  /// Whether one side asks if a value is NaN or infinite more often than the other. Only then is such an input fair.
  bool tests_for_non_finite = false;
  /// The parameters that decide indices or counts, and so cannot take just any value.
  ParamSet controls;
};

Hints hints_from_tir(const std::array<const ir::Function*, 2>& functions,
                     const std::array<std::vector<Change>, 2>& changes);

/// For two programs of one function each. `tir` is what they implement, or null.
Hints hints_from_opencl(const std::array<runtime::Program, 2>& programs, const ir::Function* tir);

}  // namespace tir2cl::verify
