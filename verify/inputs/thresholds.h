#pragma once

#include <functional>
#include <vector>

#include "verify/inputs/probes.h"
#include "verify/interpreter/interpreter.h"

namespace tir2cl::verify {

/// A constant that an edit compares a computed value with. No input near that constant need bring the value near it, as
/// when the value is a long sum. So the function is made to say whether the value gets that far:
///
///                                            if total[0] >= 5000: reached[0] = 1
///     Y[i] = T.min(total[0], 5000)    =>     Y[i] = T.min(total[0], 5000)
///
/// and bisection finds the input at which the answer changes.
class Threshold {
 public:
  /// Those in the statements that only one of the functions has, the likeliest first.
  static std::vector<Threshold> find(const std::array<const ir::Function*, 2>& functions);

  /// Uniform inputs that bring the value onto the threshold, or just to either side of it, by varying one parameter.
  /// The bisection ends early once `may_go_on` says no.
  std::vector<Probe> aim(const Probes& probes, size_t param, const ir::interpreter::Options& options,
                         const std::function<bool()>& may_go_on) const;

 private:
  Threshold(const ir::Function& function, const ir::Stmt& stmt, const ir::Expr& value, double constant);

  bool is_reached(Probe probe, const ir::interpreter::Options& options) const;

  /// Has `reached` as a further parameter.
  ir::Function detector_;
  double constant_;
};

}  // namespace tir2cl::verify
