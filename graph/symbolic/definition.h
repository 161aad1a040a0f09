#pragma once

#include "graph/symbolic/inverse.h"

namespace tir2cl::graph::symbolic {

/// Gives `tensor[indices]` the value `value`, at every point of `counters` at which `guard` holds.
/// It is one output of a stage, with the stage's axes and reductions.
struct Definition {
  ir::Memory tensor;
  Atoms counters;
  Formula guard;
  /// Four for a texture, and otherwise one flat index.
  Indices indices;
  Formula value;

  std::optional<Inverse> inverse() const { return Inverse::of(counters, guard, indices); }
  /// What holds at each point.
  Context context() const { return Context().inside(counters).assuming(guard); }
};
using Definitions = std::vector<Definition>;

/// The same definition in normal form: simplified, with normalised axes and reductions, without counters that nothing
/// uses, and with the counters in the order of the tensor's layout.
Definition normalize(Definition definition);

/// The same definition over other counters, if the extents agree.
std::optional<Definition> over(const Atoms& counters, Definition definition);

/// A number by which to sort the counters of an access: it is greater for one that takes longer steps through memory.
double layout_rank(Atom counter, const Indices& indices);

}  // namespace tir2cl::graph::symbolic
