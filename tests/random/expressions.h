#pragma once

#include "tests/random/choices.h"
#include "tests/random/script.h"

namespace tir2cl::random {

/// What an expression may use.
struct Visible {
  struct Variable {
    std::string name;
    ir::Type type;
    Precision precision = Precision::Exact;
  };
  /// Thread and loop variables, all `int32`.
  std::vector<std::string> counters;
  std::vector<Variable> variables;
  /// Local and shared memory.
  std::vector<Tensor> scratch;
};

/// Writes expressions whose value is defined for all inputs. Adds inputs to the function as it needs them.
class Expressions {
 public:
  Expressions(Choices& choices, Script& script) : choices_(choices), script_(script) {}

  ir::Type any_element();
  int any_lanes();

  /// `precision` is the least that will do. Integers are always exact.
  std::string value(ir::Type type, Precision precision, int depth);
  std::string condition(int lanes, int depth);
  /// Arithmetic on the counters, which may come out negative or large.
  std::string index(int depth);
  /// The same, brought into the range from 0 to `count - 1`.
  std::string index_below(int count);

  Visible visible;
  /// The inputs, and what earlier kernels wrote.
  std::vector<Tensor> tensors;

 private:
  std::string leaf(ir::Type type, Precision precision);
  std::string constant(ir::Type type);
  std::string integer_operation(ir::Type type, int depth);
  std::string float_operation(ir::Type type, Precision precision, int depth);
  std::string divisor(ir::Type type, int depth);
  std::string conversion(ir::Type type, Precision precision, int depth);
  std::string rearrangement(ir::Type type, Precision precision, int depth);
  std::string load(ir::Type type, Precision precision);
  Tensor any_tensor(ir::Type type, Precision precision);
  std::string load_from_buffer(const Tensor& buffer, int lanes, bool must_stay_inside);
  std::string load_from_texture(const Tensor& texture, int lanes);

  Choices& choices_;
  Script& script_;
};

/// `value` as another type of the same lanes. Values are first brought to where the conversion is defined and small.
std::string convert(const std::string& value, ir::Type from, ir::Type to);

}  // namespace tir2cl::random
