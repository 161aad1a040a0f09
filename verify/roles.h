#pragma once

#include <set>

#include "verify/dataflow.h"
#include "verify/interpreter/interpreter.h"

namespace tir2cl::verify {

/// What the values of a function's parameters and symbolic sizes can end up deciding. Made-up inputs have to suit that.
/// Inputs are numbered as for Dataflow.
class Roles {
 public:
  /// `function` must outlive this.
  explicit Roles(const ir::Function& function);

  ParamSet indices;
  ParamSet divisors;
  /// How often a loop runs, or how large a launch or an allocation is.
  ParamSet counts;
  /// Vectors of integers whose neighbouring elements are read together, as `start[i]` and `start[i + 1]`, and that
  /// decide indices or counts.
  ParamSet offsets;
  /// Those in the condition of a branch or a choice, and those in an assertion.
  ParamSet conditions;
  ParamSet asserted;

  /// The integer constants that an input is compared with, or bounded by.
  const std::set<int64_t>& landmarks(size_t input) const { return landmarks_[input]; }

  /// The inputs that decide whether this finding comes about: for one on a memory, those in the indices of its
  /// accesses.
  ParamSet causes(const ir::interpreter::Finding& finding) const;

  /// The inputs that decide which elements of a memory are stored to, through indices or through branches.
  ParamSet placement(const ir::Memory& memory) const;

 private:
  ParamSet address_sources(const ir::Memory& memory, const ir::Exprs& indices) const;
  void find_offsets();
  void note_landmarks(const ir::Expr& comparison);

  const ir::Function& function_;
  Dataflow flow_;
  std::vector<std::set<int64_t>> landmarks_;
};

}  // namespace tir2cl::verify
