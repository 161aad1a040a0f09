#pragma once

#include <functional>
#include <span>

#include "attention/form.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::attention {

/// An operand before its cast to `float32`.
ir::Expr as_stored(const ir::Expr& operand);

/// How many neighbouring elements of an operand one read takes: up to 128 bits, and a divisor of `extent`.
int64_t read_width(const ir::Expr& operand, int64_t extent);

/// Whether an operand calls functions, as a rotary embedding does. It is then read one element at a time, in a loop,
/// or the code would be vast.
bool is_costly(const ir::Expr& operand);

/// The product of the axes' extents, as an int32.
ir::Expr count_points(std::span<const graph::Axis> axes);

/// Writes the statements of one kernel in order. It holds what the kernels of attention have in common.
class Writer {
 public:
  using Body = std::function<void()>;

  Writer(Attention attention, int64_t items);

  /// The attention, with what has been named so far in the place of its formulas.
  const Attention& form() const { return form_; }
  const ir::Expr& item() const { return item_; }

  /// Adds a dimension to the grid, and gives the group's position along it.
  ir::Expr add_groups(std::string name, const ir::Expr& extent);
  /// Binds the axes to the digits of `position`.
  void place(std::span<const graph::Axis> axes, ir::Expr position);
  /// Reads the lengths and offsets that depend only on the batch. Every batch axis must be bound.
  void read_lengths();

  ir::Memory shared(std::string name, int64_t count);
  ir::Memory local(std::string name, int64_t count, ir::Type type = ir::kFloat32);

  void add(ir::StmtNode::Form form) { block_.push_back(ir::make_stmt(std::move(form), form_.location)); }
  void barrier() { add(ir::Barrier{}); }
  ir::Expr let(std::string name, const ir::Expr& value) {
    return ir::hold(std::move(name), value, form_.location, block_);
  }
  /// Stores as many neighbouring elements as the value has lanes.
  void set(const ir::Memory& memory, const ir::Expr& first, const ir::Expr& value);
  void set(const ir::Memory& memory, int64_t first, const ir::Expr& value) { set(memory, ir::int32(first), value); }
  void when(
      const ir::Expr& condition, const Body& body, const Body& otherwise = [] {});
  void repeat(const ir::Var& counter, const ir::Expr& count, const Body& body, ir::For::Kind kind = ir::For::Serial);
  void repeat(std::string name, const ir::Expr& count, const std::function<void(const ir::Expr&)>& body);

  /// A local array for elements of an operand, in the type that they have in memory.
  ir::Memory registers_for(std::string name, const ir::Expr& operand, int64_t count);
  /// Sets `width` of those registers from `first` on: the operand at `position` of `outer`, from `start` of `inner` on.
  void fetch(const ir::Memory& registers, int64_t first, int64_t width, const ir::Expr& operand,
             const graph::Axis& outer, const ir::Expr& position, const graph::Axis& inner, const ir::Expr& start);

  /// Combines `count` neighbouring elements by `op`, from left to right. It reads them as vectors.
  ir::Expr combine(ir::Op op, const ir::Memory& memory, const ir::Expr& first, int64_t count);

  /// The score of a row for a key, which may both lie past their ends. Such a key has no weight.
  ir::Expr score(const ir::Expr& row, const ir::Expr& key, const ir::Expr& product);

  /// The base to the power of `score - peak`.
  ir::Expr weight(const ir::Expr& score, const ir::Expr& peak) const;

  /// Stores the results of a row for `width` columns. `total` does not yet hold the initial total.
  void finish(const ir::Expr& row, const ir::Expr& column, int64_t width,
              const std::function<ir::Expr(const ir::Expr& lane)>& sum, const ir::Expr& peak, const ir::Expr& total);

  ir::Stmt kernel() const;

 private:
  ir::Block nested(const Body& body);
  /// Names the integers in memory that `expr` always reads, and that use none of `inner`.
  void name_reads(const ir::Expr& expr, const std::vector<ir::Var>& inner,
                  std::vector<std::pair<ir::Expr, ir::Expr>>& names);
  void write(const graph::Output& output, const ir::Bindings& point);

  Attention form_;
  ir::Expr item_;
  std::vector<ir::Kernel::Axis> axes_;
  ir::Block allocations_, block_;
};

inline ir::Expr get(const ir::Memory& memory, const ir::Expr& first, int64_t lanes = 1) {
  return ir::read(memory, ir::dense(first, static_cast<int>(lanes)));
}
inline ir::Expr get(const ir::Memory& memory, int64_t first, int64_t lanes = 1) {
  return get(memory, ir::int32(first), lanes);
}

/// Registers from `registers_for`, as `float32`.
inline ir::Expr widened(const ir::Memory& registers, int64_t first, int64_t lanes) {
  return ir::cast(ir::kFloat32.with_lanes(static_cast<int>(lanes)), get(registers, first, lanes));
}

inline ir::Expr real(double value, int64_t lanes = 1) {
  return ir::float_constant(ir::kFloat32.with_lanes(static_cast<int>(lanes)), value);
}
inline ir::Expr greater_of(const ir::Expr& a, const ir::Operand auto& b) { return ir::binary(ir::Op::Max, a, b); }
inline ir::Expr lesser_of(const ir::Expr& a, const ir::Operand auto& b) { return ir::binary(ir::Op::Min, a, b); }
inline ir::Expr ceil_div(const ir::Expr& a, int64_t b) { return ir::floor_div(a + (b - 1), b); }

/// `sum`, plus the product of each pair of lanes in turn.
ir::Expr add_products(ir::Expr sum, const ir::Expr& a, const ir::Expr& b);

}  // namespace tir2cl::attention
