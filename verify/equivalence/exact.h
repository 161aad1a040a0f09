#pragma once

#include <array>
#include <map>
#include <set>

#include "verify/equivalence/encoding.h"
#include "verify/interpreter/interpreter.h"

namespace tir2cl::verify {

/// The arguments of one call, which is not made: only those of concrete parameters are looked at.
struct Call {
  /// An entry per parameter, or none. A concrete parameter that has no bytes gets zeros.
  std::vector<std::span<const std::byte>> arguments;
  /// The symbolic sizes of both functions, and the scalar parameters that shapes use, by name.
  std::map<std::string, int64_t> sizes;
};

struct ExactResult {
  enum Verdict : uint8_t {
    /// Every output element is the same formula of the inputs, up to the order of sums, products, maxima and minima.
    Same,
    /// Some element is another formula, which may still have the same value.
    Different,
    Undecided,
  };
  Verdict verdict = Undecided;
  /// Why it is undecided.
  std::string reason;

  /// Where it is different: the first such parameter, how many of its elements differ, and the first of those.
  size_t param = 0;
  size_t elements = 0;
  size_t first = 0;
  /// For each function, the lines of the kernels whose results the other function computes too.
  std::array<std::set<uint32_t>, 2> matching_kernels;
};

/// Decides whether two functions with the same parameters compute the same formulas, for all data.
///
/// Both are interpreted on fingerprints (see field.h), so the test costs about what two ordinary runs do. It is a
/// randomised identity test: formulas that differ get equal fingerprints with a chance of about one in 2^32 for each
/// nested multiplication or function. It knows nothing of rounding, and takes all values to be finite.
class ExactTest {
 public:
  ExactTest(const ir::Function& first, const ir::Function& second);

  /// The parameters that the test takes at their real values. A result says nothing of other values for these.
  ParamSet concrete() const { return encoding_.concrete; }

  /// `options` has an entry for each function, whose sizes are not used.
  ExactResult run(const Call& call, const std::array<ir::interpreter::Options, 2>& options) const;
  ExactResult run(const Call& call, const ir::interpreter::Options& options = {}) const {
    return run(call, {options, options});
  }

 private:
  Encoding encoding_;
  std::array<ir::Function, 2> functions_;
  /// What one element of each parameter takes in `functions_`.
  std::vector<size_t> element_bytes_;
  /// Why the functions could not be rewritten, if so.
  std::string obstacle_;
};

}  // namespace tir2cl::verify
