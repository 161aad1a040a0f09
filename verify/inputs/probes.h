#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "verify/inputs/distribution.h"
#include "verify/inputs/hints.h"
#include "verify/inputs/inputs.h"

namespace tir2cl::verify {

/// An input that is chosen to bring out a difference.
struct Probe {
  runtime::Arguments arguments;
  /// For each parameter, how its values were drawn, as in `from -16 to 16`. Empty for the ordinary way.
  std::vector<std::string> descriptions;
  FloatInputs floats = FloatInputs::Signed;
  /// Its floats are the usual random ones, or small integers.
  bool is_ordinary = false;
  /// It has sizes, indices or counts that the function may not accept.
  bool may_be_invalid = false;
};

/// The inputs of a search for a witness, at one choice of sizes. The first are a fixed list, the likeliest first: small
/// integers, the edit's constants and their neighbours, zero, large and small magnitudes of each sign, ties, and the
/// ends of integer ranges. In all later ones, each parameter gets one of those kinds at random.
class Probes {
 public:
  /// `floats` is how the ordinary values are drawn.
  Probes(InputMaker inputs, FloatInputs floats, const Hints& hints);

  /// The same for the same number. Number 0 has ordinary values.
  Probe make(size_t number) const;

  /// Has `value` all over one float parameter, and 1 all over the others that `can_vary`.
  Probe uniform(size_t param, double value) const;
  /// Whether the parameter is a float that may take any value.
  bool can_vary(size_t param) const;

  /// How many come from the fixed list.
  size_t listed() const { return recipes_.size(); }
  const InputMaker& inputs() const { return inputs_; }

 private:
  /// Gives a parameter's values, or nothing for its ordinary ones.
  using Recipe = std::function<std::optional<Distribution>(size_t param, runtime::DType)>;

  void add_magnitude(double half, double wider, double low, double high, bool negates_first = false);
  void add_constant(double constant);
  void add_scalars();
  Probe ordinary_probe() const;
  std::optional<Distribution> random_values(size_t param, std::mt19937_64& random) const;
  std::optional<Distribution> random_control(size_t param, std::mt19937_64& random) const;

  InputMaker inputs_;
  FloatInputs floats_;
  Hints hints_;
  runtime::Arguments ordinary_;
  std::vector<Recipe> recipes_;
};

}  // namespace tir2cl::verify
