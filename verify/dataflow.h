#pragma once

#include <bitset>
#include <unordered_map>

#include "ir/stmt.h"

namespace tir2cl::verify {

/// A set of a function's parameters, by position. Those past the last bit share it, which only makes sets larger.
class ParamSet {
 public:
  ParamSet() = default;
  static ParamSet of(size_t param) { return ParamSet(Bits().set(bit_of(param))); }

  bool contains(size_t param) const { return bits_[bit_of(param)]; }
  bool empty() const { return bits_.none(); }
  ParamSet operator|(ParamSet other) const { return ParamSet(bits_ | other.bits_); }
  ParamSet operator&(ParamSet other) const { return ParamSet(bits_ & other.bits_); }
  ParamSet without(ParamSet other) const { return ParamSet(bits_ & ~other.bits_); }
  ParamSet& operator|=(ParamSet other) { return *this = *this | other; }
  bool operator==(const ParamSet&) const = default;

 private:
  using Bits = std::bitset<256>;
  explicit ParamSet(Bits bits) : bits_(bits) {}
  static size_t bit_of(size_t param) { return std::min(param, Bits().size() - 1); }

  Bits bits_;
};

/// A taint analysis: for each variable and memory, the inputs that its values can come from. It does not tell the
/// elements of a memory apart, nor the places where a memory is written.
///
/// Inputs are numbered as the parameters are, and the function's symbolic sizes follow them.
class Dataflow {
 public:
  enum Kind : uint8_t {
    /// Only what a value is computed from. A load does not come from its indices, nor a choice from its condition.
    Values,
    /// Everything that can change a value: indices, conditions, and the branches that a store stands in.
    Influence,
  };
  Dataflow(const ir::Function& function, Kind kind);

  ParamSet sources(const ir::Expr& expr) const;
  ParamSet sources(const ir::Exprs& exprs) const;
  ParamSet sources(const ir::Memory& memory) const { return find(memory.get()); }
  ParamSet sources(const ir::Var& var) const { return find(var.get()); }

 private:
  ParamSet find(const void* node) const;
  void add(const void* node, ParamSet more);
  void spread(const ir::Block& block);
  void spread(const ir::Stmt& stmt);
  void write(const ir::Memory& memory, ParamSet value, ParamSet indices);

  Kind kind_;
  std::unordered_map<const void*, ParamSet> sources_;
  bool has_grown_ = false;
  /// Those of the conditions of the enclosing branches, and how many of these stood around each allocation.
  std::vector<ParamSet> conditions_;
  std::unordered_map<ir::Memory, size_t> depths_;
};

/// Whether the allocation makes a memory that no work-item outside the enclosing branches can see.
inline bool is_private(const ir::Alloc& alloc) { return alloc.memory->scope != ir::Scope::Shared; }

/// The expressions that give a memory its size.
ir::Exprs extents_of(const ir::Memory& memory);

}  // namespace tir2cl::verify
