#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/arguments.h"

namespace tir2cl::verify {

/// What the caller settles about a function's inputs. The rest is made up.
struct InputOptions {
  /// An entry per parameter, or empty.
  std::vector<std::optional<runtime::Tensor>> given;
  runtime::Bindings sizes;
  uint64_t seed = 0;
};

/// The sizes that nothing settled, and the values that they got.
using ChosenSizes = std::vector<std::pair<std::string, int64_t>>;

/// As in `m = 37, n = 29`.
std::string describe(const ChosenSizes& sizes);

/// The arguments of one call, by the parameters' names. Outputs are left out.
struct NamedArguments {
  std::string function;
  ChosenSizes sizes;
  std::vector<std::pair<std::string, runtime::Tensor>> inputs;
};

/// How float inputs are drawn. Scalars are never negative, since they are mostly scales and bases.
enum class FloatInputs : uint8_t {
  /// From -1 to 1.
  Signed,
  /// From 1/8 to 1, for functions that take roots or logarithms.
  Positive,
  /// From 1 to 8, for the few that need more, such as `acosh`.
  AboveOne,
  /// From 0 to 1, and rising along the last axis, as cumulative probabilities do.
  Ascending,
  /// Integers so small that sums of their products are exact, even in `float16`.
  /// None is zero, so that every term counts.
  SmallIntegers,
};

/// How an integer input is drawn. Both ends are included.
struct IntegerInputs {
  enum Pattern : uint8_t {
    Uniform,
    /// No value comes twice before all have come, so that a scatter does not race.
    Distinct,
    /// From `low` at the first element to `high` at the last, as the offsets of segments are.
    Ascending,
  };
  int64_t low = 0;
  int64_t high = 0;
  Pattern pattern = Uniform;
};

/// Makes arguments for a function: the given ones, poison for its outputs, and seeded values for the others.
class InputMaker {
 public:
  /// Sizes that nothing settles get odd values, so that the guard at a tile's edge is tried, and no two the same.
  InputMaker(runtime::FunctionPlan signature, InputOptions options);

  /// Changes one of `chosen_sizes`.
  void set_size(const std::string& name, int64_t value);
  void set_integers(size_t param, IntegerInputs integers) { integers_[param] = integers; }
  void set_seed(uint64_t seed) { options_.seed = seed; }
  /// Without TIR to show how they are used: from 1 to 3, which suits most indices, divisors and counts.
  void keep_integers_small();
  /// Has an output get values too, since the function reads it or leaves part of it as it was.
  void treat_as_input(size_t param) { is_blank_[param] = false; }

  runtime::Arguments make(FloatInputs floats) const;
  /// The value that `make` gives one parameter.
  runtime::Tensor draw(size_t param, FloatInputs floats = FloatInputs::Signed) const;

  const runtime::FunctionPlan& signature() const { return signature_; }
  const InputOptions& options() const { return options_; }
  /// For each parameter, whether it gets poison.
  const std::vector<bool>& is_blank() const { return is_blank_; }
  /// Whether the parameter's values are made up. Those of a scalar that is a size are not.
  bool is_drawn(size_t param) const;
  /// Whether the argument of `make` matters.
  bool draws_floats() const;
  const ChosenSizes& chosen_sizes() const { return chosen_sizes_; }
  runtime::Shape shape(size_t param) const { return evaluate(signature_.params[param].shape, options_.sizes); }

 private:
  runtime::FunctionPlan signature_;
  InputOptions options_;
  std::vector<bool> is_blank_;
  std::vector<IntegerInputs> integers_;
  ChosenSizes chosen_sizes_;
};

/// The ends of an integer or boolean type, or of `int64` for `uint64`.
IntegerInputs range_of(runtime::DType dtype);

/// Replaces an argument, and for a scalar its binding too.
void set_argument(const runtime::FunctionPlan& signature, size_t param, runtime::Tensor value,
                  runtime::Arguments& arguments);

}  // namespace tir2cl::verify
