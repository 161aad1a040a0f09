#pragma once

#include <functional>
#include <unordered_map>

#include "attention/raise/terms.h"
#include "ir/stmt.h"

namespace tir2cl::attention {

/// A store to a tensor by one work-item.
struct Write {
  ir::Memory tensor;
  Terms indices;
  Term value = TermPool::kUnknown;
  Term condition = TermPool::kUnknown;
};

/// Whether this is a For that takes powers of two, and has a barrier or a length that is no constant.
bool is_key_loop(const ir::Stmt& stmt);

/// Runs one work-group on terms. Its work-items advance in step, and their positions are numbers. So is every index
/// into local and shared memory. The group's own position, the scalars and the contents of tensors stay symbolic.
class Group {
 public:
  /// A scalar in local or shared memory.
  struct Cell {
    ir::Memory memory;
    size_t position = 0;
    ir::Type type;
  };

  /// A cell that a trip of a loop read before it wrote it.
  struct Carried {
    Cell cell;
    /// What the cell held before the loop, the State that stands for it in the trip, and what the trip left in it.
    Term initial = TermPool::kUnknown, state = TermPool::kUnknown, next = TermPool::kUnknown;
  };

  /// `on_loop` runs each While, each loop over keys, and each For whose bounds are no numbers.
  Group(TermPool& pool, const ir::Kernel& kernel, std::function<void(const ir::Stmt&)> on_loop);

  void run(const ir::Block& block);
  void bind(const ir::Var& var, Term value) { variables_[var] = Terms(size_, value); }

  /// The value of a scalar, which all work-items must agree on.
  Term uniform(const ir::Expr& expr);
  /// Whether no condition encloses the place that is being run.
  bool is_unconditional() const { return conditions_.empty(); }

  /// Sets every work-item's copy of the element that a load names.
  void assign(const ir::Expr& element, Term value);

  /// Makes all that `body` may write unknown.
  void forget(const ir::Block& body);

  /// Runs `body` as any one trip of a loop, and then forgets what it wrote. The caller may `set` what the loop leaves.
  std::vector<Carried> run_trip(const ir::Block& body);
  void set(const Cell& cell, Term value);

  const std::vector<Write>& writes() const { return writes_; }

 private:
  /// A memory's cells, for each work-item in turn if it is local. A scalar that is wider than `unit` takes several.
  struct Storage {
    size_t unit = 0, count = 0;
    Terms cells;
  };

  /// What an If has put on the path to a statement: its condition in each work-item, and the branch taken.
  struct Condition {
    Terms terms;
    bool truth = true;
  };

  /// The lanes of the first work-item, then those of the second, and so on.
  Terms evaluate(const ir::Expr& expr);
  std::vector<Terms> evaluate(const ir::Exprs& exprs);
  Term evaluate_lane(const ir::Expr& expr, const std::vector<Terms>& operands, size_t item, size_t lane);
  Terms lane_operands(const std::vector<Terms>& operands, size_t item, size_t lane) const;

  void run(const ir::Stmt& stmt);
  void branch(const Terms& condition, bool truth, const ir::Block& body);
  void repeat(const ir::Stmt& stmt, const ir::For& loop);
  void store(const ir::Memory& memory, const ir::Exprs& indices, ir::Type type, const Terms& values);
  void all_reduce(const ir::AllReduce& reduce);

  std::optional<Cell> locate(const ir::Memory& memory, const std::vector<Terms>& indices, ir::Type type, size_t item,
                             size_t lane) const;
  Term read(const Cell& cell);
  Term merge(Term old, Term value, size_t item, size_t depth);

  TermPool& pool_;
  std::function<void(const ir::Stmt&)> on_loop_;
  size_t size_ = 1;
  std::vector<ir::Var> item_axes_;
  std::unordered_map<ir::Var, Terms> variables_;
  std::unordered_map<ir::Memory, Storage> storage_;
  std::vector<Condition> conditions_;
  /// The work-items for which no enclosing condition is known to fail.
  std::vector<size_t> active_;
  std::vector<Carried> carried_;
  std::vector<Write> writes_;
  size_t steps_ = 0;
  /// Once the loop over the keys has begun, a loop of fixed length is never taken for it.
  bool has_met_keys_ = false;
};

}  // namespace tir2cl::attention
