#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/monitor.h"
#include "verify/comparison/arbiter.h"

namespace tir2cl::verify {

/// What the exact test has shown of two TIR sides.
struct Proof {
  enum Status : uint8_t {
    /// A side is OpenCL.
    NotTried,
    /// The same formula for all data, at each of `sizes`.
    Proved,
    /// The same formula at each of `sizes`, but only for the values of `fixed` that were tried.
    Partial,
    /// Another formula, which may or may not give other values.
    Differs,
    Undecided,
  };
  Status status = NotTried;
  /// Empty for a function with no sizes to choose.
  std::vector<ChosenSizes> sizes;
  /// The parameters that decide indices, counts or jumps.
  std::vector<std::string> fixed;
  /// Where the formulas differ, or why the test cannot decide.
  std::string detail;
  /// For each side, the statements to look at if the formulas differ.
  std::array<std::vector<ir::Location>, 2> places;
};

/// An input for which two sides give different results, or the new one has none.
struct Witness {
  NamedArguments arguments;
  /// For each of those inputs, how its values were drawn; empty for the ordinary way.
  std::vector<std::string> descriptions;
  Ruling ruling;
};

struct SearchResult {
  Proof proof;
  std::optional<Witness> witness;
  /// The inputs that both sides ran, less those that the old side was not meant for.
  size_t inputs_tried = 0;
  /// Those of an input that gave results which agree, but not bit for bit.
  Comparisons inexact;
  /// For each parameter, whether every input left nothing but NaN in it. Empty if none was tried.
  std::vector<bool> is_all_nan;
};

struct SearchRequest {
  static constexpr double kUsualSeconds = 0.6;

  std::array<Side, 2> sides;
  /// That of the TIR which the sides implement; of the old side if both are TIR. Null if there is no TIR.
  const Reference* reference = nullptr;
  /// The ordinary inputs.
  const InputMaker& inputs;
  /// For sides that have kernels. Those of TIR sides come from comparing them.
  Hints hints;
  ToleranceOverrides tolerance;
  /// About how long to look. The likeliest inputs are tried however long they take.
  double seconds = kUsualSeconds;
};

/// Looks for a proof that two sides are the same, and failing that for an input which shows that they are not. It tries
/// other values for the sizes that were made up, too.
SearchResult search(const SearchRequest& request, const Monitor& monitor);

/// Names the inputs of a probe.
Witness witness_of(const InputMaker& inputs, const Probe& probe, Ruling ruling);

}  // namespace tir2cl::verify
