#include "attention/kernels/writer.h"

#include <cmath>
#include <numeric>

#include "ir/fold.h"
#include "ir/intrinsic.h"

namespace tir2cl::attention {

using namespace ir;

namespace {

using Names = std::vector<std::pair<Expr, Expr>>;

Expr with_names(const Expr& expr, const Names& names) {
  for (const auto& [value, name] : names) {
    if (equal(expr, value)) return name;
  }
  return map_args(expr, [&](const Expr& arg) { return with_names(arg, names); });
}

/// A position past the end stands for the last one, so that its reads need no guards.
Expr clamped(const Expr& position, const graph::Axis& axis) {
  return greater_of(lesser_of(position, axis.extent - 1), 0);
}

}  // namespace

Expr as_stored(const Expr& operand) {
  return operand->op == Op::Cast && operand->args[0]->type.is_half() ? operand->args[0] : operand;
}

int64_t read_width(const Expr& operand, int64_t extent) {
  return std::gcd<int64_t>(extent, 16 / as_stored(operand)->type.bytes());
}

bool is_costly(const Expr& operand) { return operand->contents.traits.contains(Contents::Call); }

Expr count_points(std::span<const graph::Axis> axes) {
  Expr count = int32(1);
  for (const graph::Axis& axis : axes)
    count = count * (as_int(axis.extent) ? int32(axis.extent->int_value) : cast(kInt32, axis.extent));
  return count;
}

Expr add_products(Expr sum, const Expr& a, const Expr& b) {
  for (int lane = 0; lane < a->type.lanes; ++lane) sum = sum + lane_of(a, lane) * lane_of(b, lane);
  return sum;
}

Writer::Writer(Attention attention, int64_t items) : form_(std::move(attention)), item_(ir::ref(make_var("item"))) {
  axes_.push_back({{true, 0}, item_->var, int32(items)});
}

Expr Writer::add_groups(std::string name, const Expr& extent) {
  const Var var = make_var(std::move(name));
  axes_.insert(axes_.end() - 1, {{false, static_cast<uint8_t>(axes_.size() - 1)}, var, extent});
  return ref(var);
}

void Writer::place(std::span<const graph::Axis> axes, Expr position) {
  Bindings digits;
  for (size_t i = axes.size(); i-- > 0;) {
    const Expr extent = count_points(axes.subspan(i, 1));
    digits[axes[i].var] =
        let(axes[i].var->name, cast(axes[i].var->type, i > 0 ? floor_mod(position, extent) : position));
    position = floor_div(position, extent);
  }
  form_ = map_exprs(std::move(form_), [&](const Expr& expr) { return substitute(expr, digits); });
}

void Writer::name_reads(const Expr& expr, const std::vector<Var>& inner, Names& names) {
  if (!expr->reads_memory) return;
  for (size_t i = 0; i < (is_lazy(expr->op) ? 1 : expr->args.size()); ++i) name_reads(expr->args[i], inner, names);
  const bool is_read = expr->type.is_integer() && (expr->op == Op::Load || expr->op == Op::IfThenElse);
  if (!is_read || std::ranges::any_of(inner, [&](const Var& var) { return uses(expr, var); })) return;
  const Expr value = with_names(expr, names);
  if (value->op != Op::Var)
    names.emplace_back(expr, let(expr->memory ? expr->memory->name + "_value" : "chosen", value));
}

void Writer::read_lengths() {
  const std::vector<Var> inner{form_.row.var,    form_.key.var, form_.depth.var,
                               form_.column.var, form_.product, form_.result};
  Names names;
  form_ = map_exprs(std::move(form_), [&](const Expr& expr) {
    name_reads(expr, inner, names);
    return with_names(expr, names);
  });
  if (form_.is_ragged()) form_.row.extent = let("rows", form_.row.extent);
  if (!as_int(form_.key.extent)) form_.key.extent = let("keys", form_.key.extent);
}

Memory Writer::shared(std::string name, int64_t count) {
  Memory memory = make_memory(std::move(name), kFloat32, Scope::Shared, count);
  allocations_.push_back(make_stmt(Alloc{memory}, form_.location));
  return memory;
}

Memory Writer::local(std::string name, int64_t count, Type type) {
  Memory memory = make_memory(std::move(name), type, Scope::Local, count);
  add(Alloc{memory});
  return memory;
}

void Writer::set(const Memory& memory, const Expr& first, const Expr& value) {
  add(Store{memory, {dense(first, value->type.lanes)}, value});
}

Block Writer::nested(const Body& body) {
  Block outer = std::exchange(block_, {});
  body();
  return std::exchange(block_, std::move(outer));
}

void Writer::when(const Expr& condition, const Body& body, const Body& otherwise) {
  if (const auto truth = as_int(condition)) return *truth != 0 ? body() : otherwise();
  add(If{condition, nested(body), nested(otherwise)});
}

void Writer::repeat(const Var& counter, const Expr& count, const Body& body, For::Kind kind) {
  add(For{kind, counter, constant(counter->type, 0), count, nested(body)});
}

void Writer::repeat(std::string name, const Expr& count, const std::function<void(const Expr&)>& body) {
  if (is_constant(count, 0)) return;
  if (is_constant(count, 1)) return body(int32(0));
  const Var counter = make_var(std::move(name));
  repeat(counter, count, [&] { body(ref(counter)); });
}

Memory Writer::registers_for(std::string name, const Expr& operand, int64_t count) {
  return local(std::move(name), count, as_stored(operand)->type);
}

void Writer::fetch(const Memory& registers, int64_t first, int64_t width, const Expr& operand, const graph::Axis& outer,
                   const Expr& position, const graph::Axis& inner, const Expr& start) {
  const Var lane = make_var("lane");
  const Expr value = substitute(as_stored(operand), {{outer.var, let(outer.var->name, clamped(position, outer))},
                                                     {inner.var, start + ref(lane)}});
  Names names;
  name_reads(value, {lane}, names);
  repeat(
      lane, int32(width), [&] { set(registers, ref(lane) + first, with_names(value, names)); }, For::Vectorized);
}

Expr Writer::combine(Op op, const Memory& memory, const Expr& first, int64_t count) {
  const int64_t width = std::gcd<int64_t>(count, 4);
  Expr result;
  for (int64_t offset = 0; offset < count; offset += width) {
    const Expr parts = let("parts", get(memory, first + offset, width));
    for (int i = 0; i < width; ++i) result = result ? binary(op, result, lane_of(parts, i)) : lane_of(parts, i);
  }
  return result;
}

Expr Writer::score(const Expr& row, const Expr& key, const Expr& product) {
  const Bindings point{{form_.row.var, clamped(row, form_.row)}, {form_.key.var, key}, {form_.product, product}};
  // A compiler would move all the work for a product into the one branch that uses it, and spill its operands.
  const auto settled = [&](std::string name, const Expr& value) {
    return contains(value, [](const Expr& part) { return part->memory && part->memory->scope != Scope::Local; })
               ? value
               : let(std::move(name), value);
  };
  const Expr own = settled("score", substitute(form_.score, point));
  const Expr masked = settled("masked", guarded(substitute(form_.visible, point), own, real(form_.hidden)));
  return guarded(less(key, form_.key.extent), masked, real(-HUGE_VAL));
}

Expr Writer::weight(const Expr& score, const Expr& peak) const {
  return call(*find_intrinsic("exp2"), kFloat32,
              {form_.log2_base == 1 ? score - peak : (score - peak) * real(form_.log2_base)});
}

void Writer::write(const graph::Output& output, const Bindings& point) {
  const Block store{make_stmt(Store{output.tensor, output.indices, output.value}, form_.location)};
  append(block_, substitute(ir::when(output.condition, store), point));
}

void Writer::finish(const Expr& row, const Expr& column, int64_t width, const std::function<Expr(const Expr&)>& sum,
                    const Expr& peak, const Expr& total) {
  when(both(less(row, form_.row.extent), less(column, form_.column.extent)), [&] {
    const Expr initial = form_.initial_total * weight(real(form_.initial_peak), peak);
    const Expr whole = is_constant(form_.initial_total, 0) ? total : let("whole_total", total + initial);
    const Var lane = make_var("lane");
    Bindings point{{form_.row.var, row}, {form_.column.var, column + ref(lane)}};
    point[form_.result] = binary(Op::Div, sum(ref(lane)), whole);
    repeat(
        lane, int32(width), [&] { write(form_.output, point); }, For::Vectorized);
    point[form_.result] = peak + call(*find_intrinsic("log2"), kFloat32, {whole});
    if (form_.log_sum) when(equals(column, 0), [&] { write(*form_.log_sum, point); });
  });
}

Stmt Writer::kernel() const {
  Block body = allocations_;
  append(body, block_);
  return make_stmt(Kernel{.axes = axes_, .body = std::move(body), .hand_threaded = true, .layer = form_.layer},
                   form_.location);
}

}  // namespace tir2cl::attention
