#pragma once

#include <optional>
#include <string>

#include "driver/tune/search.h"
#include "verify/equivalence/exact.h"

namespace tir2cl::driver {

/// Why the exact test does not accept a candidate.
struct Objection {
  /// The kernel whose guessed schedule is at fault. Without one, nothing of the candidate's variant can be trusted.
  std::optional<size_t> kernel;
  ir::Location location;
  std::string reason;
};

/// Holds a candidate to the exact test. Nothing comes back only if it computes the formulas of `original` for all data.
///
/// One test of the two whole functions is enough where it runs every kernel and fixes no data. Otherwise each kernel
/// with a guessed schedule is also tested on its own, with everything that it reads as free data, so that it is proved
/// whatever branch or loop of the host it stands in.
std::optional<Objection> object_to(const Search& search, const Candidate& candidate, const ir::Function& original,
                                   const verify::Call& call, const ir::interpreter::Options& options);

}  // namespace tir2cl::driver
