#pragma once

#include <array>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace tir2cl::schedule {

/// The values that are assumed for a function's symbolic sizes while schedules are compared.
/// They decide only which schedule is chosen. Every schedule is right at every size.
class Sizes {
 public:
  /// A size or an integer scalar that is not in `given` has the value `usual`.
  Sizes(std::map<std::string, int64_t> given, int64_t usual) : given_(std::move(given)), usual_(usual) {}

  void set(const ir::Var& var, int64_t value) { values_[var] = value; }

  /// The same, but with other values for the sizes that are named.
  Sizes with(const std::map<std::string, int64_t>& values) const;

  /// The value of an integer or boolean expression. An element of memory counts as a number far from its neighbours'.
  int64_t evaluate(const ir::Expr& expr) const;

  /// The row-major position of an access, in elements.
  int64_t position(const ir::Memory& memory, const ir::Exprs& indices) const;

 private:
  std::map<std::string, int64_t> given_;
  int64_t usual_;
  std::unordered_map<ir::Var, int64_t> values_;
};

/// A short sequence and a long one.
inline constexpr std::array<int64_t, 2> kTypicalSizes{32, 512};

/// One entry if `given` settles every size of the function, and otherwise one for each of `kTypicalSizes`.
/// Each entry also has the values of the variables that the host binds.
std::vector<Sizes> typical_sizes(const ir::Function& function, const std::map<std::string, int64_t>& given = {});

/// The sizes that a stage is scheduled for: its own typical ones if it has any, and otherwise those of its function.
std::vector<Sizes> sizes_for(const graph::Stage& stage, const std::vector<Sizes>& of_function);

}  // namespace tir2cl::schedule
