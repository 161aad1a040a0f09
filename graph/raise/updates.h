#pragma once

#include <functional>
#include <optional>
#include <span>

#include "graph/graph.h"

/// Recognises the statements that are one step of a reduction.
namespace tir2cl::graph::symbolic {

/// A value that is `element op term`, for an associative and commutative `op`.
struct Update {
  ir::Expr element;
  ir::Op op = ir::Op::Add;
  ir::Expr term;
};

/// Reads `value` as an update of a load for which `is_element` holds.
std::optional<Update> find_update(const ir::Expr& value, const std::function<bool(const ir::Expr&)>& is_element);

/// One step of an argmax or an argmin: two stores, which keep either two elements or two terms.
struct Selection {
  /// Its identities are the constants that the elements start from.
  std::shared_ptr<const Reducer> reducer;
  ir::Exprs elements, terms;
  /// How many statements the step takes.
  size_t length = 0;
};

/// The reducers of several values in one kernel.
class Selections {
 public:
  explicit Selections(const ir::Block& kernel_body) : body_(kernel_body) {}

  /// The step that `statements` begin with, if any.
  std::optional<Selection> find(std::span<const ir::Stmt> statements);

  /// The reducer, as the same object for all that select alike. Throws Refusal if a stage cannot hold it.
  std::shared_ptr<const Reducer> share(const Reducer& reducer);

 private:
  std::optional<ir::Exprs> initial_values(const ir::Exprs& elements) const;

  const ir::Block& body_;
  std::vector<std::pair<unsigned, std::shared_ptr<const Reducer>>> shared_;
};

}  // namespace tir2cl::graph::symbolic
