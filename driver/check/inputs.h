#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/interpreter/interpreter.h"
#include "runtime/arguments.h"

namespace tir2cl::driver {

/// What the caller settles about a function's inputs. The rest is made up.
struct InputOptions {
  /// An entry per parameter, or empty.
  std::vector<std::optional<runtime::Tensor>> given;
  runtime::Bindings sizes;
  uint64_t seed = 0;
};

/// The sizes that nothing settled, and the values that they got.
using ChosenSizes = std::vector<std::pair<std::string, int64_t>>;

/// How float inputs are drawn.
enum class FloatInputs : uint8_t {
  /// From -1 to 1.
  Signed,
  /// From 1/8 to 1, for functions that take roots or logarithms.
  Positive,
  /// Integers so small that sums of their products are exact, even in `float16`.
  /// None is zero, so that every term counts.
  SmallIntegers,
};

/// Makes arguments for a function: the given ones, poison for its outputs, and seeded values for the others.
class InputMaker {
 public:
  /// Sizes that nothing settles become `default_size`.
  InputMaker(runtime::FunctionPlan signature, InputOptions options, int64_t default_size);

  /// Chooses ranges in which the function's integer inputs make sense: no divisor is zero, loops are short, and
  /// indices stay inside. Finding the last takes a few runs of the interpreter, with `options`.
  void fit_integers(const ir::Function& function, const ir::interpreter::Options& options);

  /// Without TIR to show how they are used: from 1 to 3, which suits most indices, divisors and counts.
  void keep_integers_small();

  /// Has an output that is read before it is written get values too.
  void treat_as_input(size_t param) { is_blank_[param] = false; }

  runtime::Arguments make(FloatInputs floats) const;

  const runtime::FunctionPlan& signature() const { return signature_; }
  /// For each parameter, whether it gets poison.
  const std::vector<bool>& is_blank() const { return is_blank_; }
  /// Whether the argument of `make` matters.
  bool draws_floats() const;
  const ChosenSizes& chosen_sizes() const { return chosen_sizes_; }

 private:
  struct Range {
    double low = 0;
    double high = 0;
    /// No value comes twice before all have come, so that a scatter does not race.
    bool is_index = false;
  };

  bool is_drawn(size_t param) const { return !options_.given[param] && !is_blank_[param]; }
  runtime::Tensor draw(size_t param, FloatInputs floats) const;
  int64_t largest_index(size_t param, const ir::Function& function, const ir::interpreter::Options& options);

  runtime::FunctionPlan signature_;
  InputOptions options_;
  std::vector<bool> is_blank_;
  std::vector<Range> integer_ranges_;
  ChosenSizes chosen_sizes_;
};

/// Odd, so that the guards at the edge of a tile are tried.
inline constexpr int64_t kDefaultSize = 37;

}  // namespace tir2cl::driver
