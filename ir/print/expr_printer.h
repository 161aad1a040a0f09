#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "ir/expr.h"

namespace tir2cl::ir {

/// The half of the printer that writes expressions, and gives things their names.
class ExprPrinter {
 public:
  std::string text(const Expr& expr);
  /// Separated by commas.
  std::string list(const Exprs& exprs);

  /// The left side of a store, or a load from a buffer.
  std::string element(const Memory& memory, const Exprs& indices, Type type);
  /// The arguments of a texture call that come before the channel or the value.
  std::string texel(const Memory& memory, const Exprs& indices);

  /// Whether such an access goes through a one-dimensional alias, and not through the memory's own name.
  static bool needs_alias(const Memory& memory, const Exprs& indices, Type type);

  /// A thing is named where it is first mentioned, and keeps the name until its scope is left.
  const std::string& name(const Var& var) { return name_of({var.get(), 0}, var->name); }
  const std::string& name(const Memory& memory, const std::string& hint = {}) {
    return name_of({memory.get(), 0}, hint.empty() ? memory->name : hint);
  }
  const std::string& handle_name(const Memory& memory) { return name_of({memory.get(), -1}, memory->name); }
  const std::string& alias_name(const Memory& memory, Type type);
  size_t enter_scope() const { return log_.size(); }
  void leave_scope(size_t mark);

 private:
  /// A variable or a memory, and which of its names.
  using Key = std::pair<const void*, int>;
  const std::string& name_of(Key key, const std::string& hint);

  /// Appends the expression, in brackets if it binds less tightly than `context`.
  void write(const Expr& expr, int context, std::string& out);
  void write_call(std::string_view head, std::span<const Expr> args, std::string_view tail, std::string& out);
  void write_other(const Expr& expr, std::string& out);
  std::string subscript(const Expr& index);
  std::string texture_load(const Expr& expr);
  std::string atomic(const Expr& expr);

  std::map<Key, std::string> names_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, size_t> next_suffix_;
  std::vector<Key> log_;
};

}  // namespace tir2cl::ir
