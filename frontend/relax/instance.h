#pragma once

#include <string>
#include <unordered_map>

#include "ir/walk.h"

namespace tir2cl::frontend::relax {

/// A copy of a function's body for one call. The copy has variables and allocations of its own.
class Instance {
 public:
  /// No allocation of the copy gets one of the `taken` names.
  explicit Instance(const std::unordered_set<std::string>& taken) : taken_(taken) {}

  /// Gives a size or a scalar parameter its value. All are to be bound before the first use of the rest.
  void bind(const ir::Var& var, const ir::Expr& value);
  bool is_bound(const ir::Var& var) const { return values_.contains(var); }

  /// The memory with the values of the sizes in its extents.
  ir::MemoryNode specialise(const ir::Memory& memory);

  /// Lets the parameter `formal` stand for `actual`, which has the same elements but may have another shape.
  void bind(const ir::Memory& formal, const ir::Memory& actual);
  /// Lets every read of `formal` give `value`.
  void bind(const ir::Memory& formal, const ir::Expr& value) { literals_[formal] = value; }

  /// The copy, whose kernels belong to `layer`.
  ir::Block copy(const ir::Block& body, const std::string& layer);

 private:
  ir::Expr copy(const ir::Expr& expr);
  void rename(ir::Var& var);
  void redirect(ir::Memory& memory, ir::Exprs& indices) const;

  const std::unordered_set<std::string>& taken_;
  ir::Bindings values_;
  std::unordered_map<ir::Memory, ir::Memory> memories_;
  std::unordered_map<ir::Memory, ir::Expr> literals_;
  /// The shapes of the parameters whose actual memory has another.
  std::unordered_map<ir::Memory, ir::Exprs> views_;
};

}  // namespace tir2cl::frontend::relax
