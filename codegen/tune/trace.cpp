#include "codegen/tune/trace.h"

#include <bit>
#include <span>

#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::codegen {

using namespace ir;

namespace {

// About 400 MB of formulas, and a few seconds.
constexpr size_t kMaxFormulas = 4'000'000;
constexpr int64_t kMaxSteps = 100'000'000;
constexpr int64_t kStepsPerPoll = 1 << 16;

/// A number, unless it has a formula.
struct Value {
  int64_t number;
  const Formula* formula;
};
using Lanes = std::array<Value, 16>;
using Cells = std::vector<Value>;

size_t mix(size_t hash, size_t value) { return (std::rotl(hash, 17) ^ value) * 0x9E3779B97F4A7C15ULL; }

bool is_literal(const Expr& expr) { return (expr->op == Op::Broadcast ? expr->args[0] : expr)->op == Op::Const; }

}  // namespace

int64_t position_in(const MemoryNode& memory, const std::array<int64_t, 4>& place) {
  if (memory.scope != Scope::Texture) return place[0];
  const Image& image = memory.image;
  return ((place[2] * image.height->int_value + place[1]) * image.width->int_value + place[0]) * image.lanes + place[3];
}

bool is_inside(const MemoryNode& memory, const std::array<int64_t, 4>& place) {
  std::array<int64_t, 4> extents{1, 1, 1, 1};
  if (memory.scope == Scope::Texture) {
    extents = {memory.image.width->int_value, memory.image.height->int_value, memory.image.layers->int_value,
               memory.image.lanes};
  } else {
    for (const Expr& extent : memory.shape) extents[0] *= extent->int_value;
  }
  return std::ranges::equal(place, extents, [](int64_t at, int64_t extent) { return at >= 0 && at < extent; });
}

class Trace::Machine {
 public:
  Machine(Trace& trace, const Kernel& kernel, const std::vector<std::vector<int64_t>>& items,
          const std::function<void()>& poll)
      : trace_(trace), kernel_(kernel), poll_(poll), items_(items.size()) {
    std::vector<Item*> all;
    for (size_t i = 0; i < items.size(); ++i) {
      for (size_t axis = 0; axis < kernel.axes.size(); ++axis)
        items_[i].vars[kernel.axes[axis].var.get()][0] = {items[i][axis], nullptr};
      all.push_back(&items_[i]);
    }
    run(kernel.body, all);
  }

 private:
  struct Item {
    std::unordered_map<const VarNode*, Lanes> vars;
    std::unordered_map<const MemoryNode*, Cells> locals;
  };

  const Formula* add(Formula formula) {
    if (trace_.formulas_.size() >= kMaxFormulas) throw NotRecoverable{"one work-group does too much to follow"};
    size_t shape = mix(formula.kind, formula.type.kind << 8 | formula.type.bits);
    if (const ExprNode* source = formula.source) {
      shape = mix(mix(shape, static_cast<size_t>(source->op)), std::bit_cast<size_t>(source->float_value));
      shape = mix(mix(shape, std::bit_cast<size_t>(source->memory.get())), std::bit_cast<size_t>(source->intrinsic));
    }
    for (const Formula* operand : formula.operands) shape = operand != nullptr ? mix(shape, operand->shape) : shape;
    formula.shape = shape;
    return &trace_.formulas_.emplace_back(formula);
  }

  const Formula* formula_of(Value value, Type type) {
    return value.formula != nullptr ? value.formula : add({Formula::Number, type.element(), nullptr, {value.number}});
  }

  int64_t number(const Expr& expr, Item& item) {
    // Most of the time goes to index arithmetic, which needs no lanes.
    if (expr->op == Op::Const && !expr->type.is_float()) return expr->int_value;
    if (expr->op == Op::Var) return number(variable(expr, item)[0]);
    if (expr->op < Op::Add || expr->op > Op::BitXor || !expr->type.is_integer()) return number(evaluate(expr, item)[0]);
    return fold(expr->op, expr->type, number(expr->args[0], item), number(expr->args[1], item)).value_or(0);
  }

  static const Lanes& variable(const Expr& expr, const Item& item) {
    const auto found = item.vars.find(expr->var.get());
    if (found == item.vars.end()) throw NotRecoverable{"it takes a scalar argument or a symbolic size"};
    return found->second;
  }

  static int64_t number(Value value) {
    if (value.formula != nullptr) throw NotRecoverable{"an index or a condition depends on the data"};
    return value.number;
  }

  Cells* cells_of(const Memory& memory, Item& item) {
    if (memory->scope != Scope::Local && memory->scope != Scope::Shared) return nullptr;
    Cells& cells = (memory->scope == Scope::Local ? item.locals : shared_)[memory.get()];
    if (cells.empty()) cells.resize(memory->shape[0]->int_value);
    return &cells;
  }

  /// Calls `use` with each lane's indices.
  template <class F>
  void for_each_place(const Memory& memory, const Exprs& indices, Type type, Item& item, F&& use) {
    if (type.element() != memory->type) throw NotRecoverable{"it accesses memory at another type"};
    std::array<int64_t, 4> place{};
    for (size_t i = 0; i + 1 < indices.size(); ++i) place[i] = number(indices[i], item);
    if (!type.is_vector()) {
      place[indices.size() - 1] = number(indices.back(), item);
      return use(0, place);
    }
    const Lanes last = evaluate(indices.back(), item);
    for (int lane = 0; lane < type.lanes; ++lane) {
      place[indices.size() - 1] = number(last[lane]);
      use(lane, place);
    }
  }

  void load(const Expr& expr, Item& item, Lanes& out) {
    const Cells* cells = cells_of(expr->memory, item);
    for_each_place(expr->memory, expr->args, expr->type, item, [&](int lane, const auto& place) {
      if (cells != nullptr) {
        out[lane] = is_inside(*expr->memory, place) ? (*cells)[place[0]] : Value{};
        return;
      }
      const Formula* stored = trace_.result(expr->memory, position_in(*expr->memory, place));
      out[lane] = {0, stored != nullptr ? stored : add({Formula::Element, expr->type.element(), expr.get(), place})};
    });
  }

  /// A guarded read keeps its place where the guard fails, so that places follow one rule across the padding.
  Lanes choose(const Expr& expr, Item& item, bool condition) {
    const bool pads = is_literal(expr->args[1]) != is_literal(expr->args[2]);
    if (!pads) return evaluate(expr->args[condition ? 1 : 2], item);
    const size_t value = is_literal(expr->args[1]) ? 2 : 1;
    const bool is_taken = condition == (value == 1);
    Lanes out = evaluate(expr->args[value], item);
    const Value fill = evaluate(expr->args[3 - value], item)[0];
    for (int lane = 0; lane < expr->type.lanes; ++lane) {
      if (out[lane].formula == nullptr || out[lane].formula->kind != Formula::Element) {
        if (!is_taken) out[lane] = fill;
        continue;
      }
      Formula element = *out[lane].formula;
      if (!is_taken || !element.is_padded) element.padding = formula_of(fill, expr->type);
      element.is_padded |= !is_taken;
      out[lane].formula = add(element);
    }
    return out;
  }

  Value apply(const Expr& expr, std::span<const Lanes> args, int lane) {
    std::array<Value, 4> values{};
    bool is_number = !expr->type.is_float() && expr->op != Op::Call && expr->op != Op::Reinterpret;
    for (size_t i = 0; i < args.size(); ++i) {
      values[i] = args[i][expr->args[i]->type.is_vector() ? lane : 0];
      is_number &= values[i].formula == nullptr;
    }
    if (args.size() == 3 && expr->op != Op::Call && values[0].formula == nullptr)
      return values[values[0].number != 0 ? 1 : 2];
    const int64_t first = values[0].number;
    if (is_number && args.size() == 2)
      return {fold(expr->op, expr->args[0]->type, first, values[1].number).value_or(0), nullptr};
    if (is_number)
      return {wrap(expr->type, expr->op == Op::Cast ? first : expr->op == Op::Not ? first ^ 1 : ~first), nullptr};
    if (expr->op == Op::Atomic || expr->args.back()->type.lanes != expr->type.lanes)
      throw NotRecoverable{"it uses an atomic, or mixes lanes"};
    Formula formula{Formula::Operation, expr->type.element(), expr.get()};
    for (size_t i = 0; i < args.size(); ++i) formula.operands[i] = formula_of(values[i], expr->args[i]->type);
    return {0, add(formula)};
  }

  Lanes evaluate(const Expr& expr, Item& item) {
    if (++steps_ > kMaxSteps) throw NotRecoverable{"one work-group does too much to follow"};
    if (steps_ % kStepsPerPoll == 0) poll_();
    const Exprs& args = expr->args;
    const int lanes = expr->type.lanes;
    Lanes out;  // Only the lanes of the type are set, and only those are read.
    switch (expr->op) {
      case Op::Const: out[0] = {expr->int_value, expr->type.is_float() ? constant_of(expr) : nullptr}; break;
      case Op::Var: std::copy_n(variable(expr, item).begin(), lanes, out.begin()); break;
      case Op::Load: load(expr, item, out); break;
      case Op::Broadcast: std::fill_n(out.begin(), lanes, evaluate(args[0], item)[0]); break;
      case Op::Vector:
        std::ranges::transform(args, out.begin(), [&](const Expr& arg) { return evaluate(arg, item)[0]; });
        break;
      case Op::Lane:
        out[0] = evaluate(args[0], item)[std::clamp<int64_t>(number(args[1], item), 0, args[0]->type.lanes - 1)];
        break;
      case Op::Ramp: {
        const int64_t base = number(args[0], item);
        const int64_t stride = number(args[1], item);
        for (int lane = 0; lane < lanes; ++lane) out[lane] = {base + lane * stride, nullptr};
        break;
      }
      default: {
        std::array<Lanes, 4> operands;
        operands[0] = evaluate(args[0], item);
        const bool is_choice = (expr->op == Op::Select || expr->op == Op::IfThenElse) && !args[0]->type.is_vector();
        if (is_choice && operands[0][0].formula == nullptr) return choose(expr, item, operands[0][0].number != 0);
        for (size_t i = 1; i < args.size(); ++i) operands[i] = evaluate(args[i], item);
        for (int lane = 0; lane < lanes; ++lane) out[lane] = apply(expr, std::span(operands).first(args.size()), lane);
      }
    }
    return out;
  }

  const Formula* constant_of(const Expr& expr) {
    const Formula*& known = constants_[expr.get()];
    if (known == nullptr) known = add({Formula::Constant, expr->type, expr.get()});
    return known;
  }

  void put(const Memory& memory, const Exprs& indices, Type type, const Lanes& values, Item& item) {
    Cells* cells = cells_of(memory, item);
    for_each_place(memory, indices, type, item, [&](int lane, const auto& place) {
      if (!is_inside(*memory, place)) return;
      if (cells != nullptr) (*cells)[place[0]] = values[lane];
      if (cells == nullptr)
        trace_.results_[{memory.get(), position_in(*memory, place)}] = formula_of(values[lane], type);
    });
  }

  void reduce(const AllReduce& reduce, const std::vector<Item*>& items) {
    if (reduce.values.size() != 1) throw NotRecoverable{"it reduces several values together"};
    const auto set_of = [&](Item& item) {
      std::vector<int64_t> key;
      for (const auto& axis : kernel_.axes) {
        if (std::ranges::count(reduce.threads, axis.var) == 0) key.push_back(item.vars[axis.var.get()][0].number);
      }
      return key;
    };
    std::map<std::vector<int64_t>, Lanes> totals;
    for (Item* item : items) {
      const Lanes value =
          evaluate(number(reduce.condition, *item) != 0 ? reduce.values[0] : reduce.identities[0], *item);
      const auto [total, is_first] = totals.try_emplace(set_of(*item), value);
      if (is_first) continue;
      item->vars[reduce.left[0].get()] = total->second;
      item->vars[reduce.right[0].get()] = value;
      total->second = evaluate(reduce.combined[0], *item);
    }
    const Expr& result = reduce.results[0];
    for (Item* item : items) put(result->memory, result->args, result->type, totals.at(set_of(*item)), *item);
  }

  void run(const For& counted, const std::vector<Item*>& items) {
    for (int64_t trip = 0;; ++trip) {
      std::vector<Item*> active;
      for (Item* item : items) {
        if (trip >= number(counted.extent, *item)) continue;
        item->vars[counted.var.get()][0] = {number(counted.min, *item) + trip, nullptr};
        active.push_back(item);
      }
      if (active.empty()) return;
      run(counted.body, active);
    }
  }

  void run(const Block& block, const std::vector<Item*>& items) {
    if (items.empty()) return;
    for (const Stmt& stmt : block) {
      if (const auto* store = stmt->as<Store>()) {
        for (Item* item : items)
          put(store->memory, store->indices, store->value->type, evaluate(store->value, *item), *item);
      } else if (const auto* let = stmt->as<Let>()) {
        for (Item* item : items) item->vars[let->var.get()] = evaluate(let->value, *item);
      } else if (const auto* branch = stmt->as<If>()) {
        std::array<std::vector<Item*>, 2> sides;
        for (Item* item : items) sides[number(branch->condition, *item) != 0 ? 0 : 1].push_back(item);
        run(branch->then_body, sides[0]);
        run(branch->else_body, sides[1]);
      } else if (const auto* counted = stmt->as<For>()) {
        run(*counted, items);
      } else if (const auto* all = stmt->as<AllReduce>()) {
        reduce(*all, items);
      } else if (stmt->as<Alloc>() == nullptr && stmt->as<Barrier>() == nullptr) {
        throw NotRecoverable{"it has a `while`, a jump or an atomic"};
      }
    }
  }

  Trace& trace_;
  const Kernel& kernel_;
  const std::function<void()>& poll_;
  std::vector<Item> items_;
  std::unordered_map<const MemoryNode*, Cells> shared_;
  std::unordered_map<const ExprNode*, const Formula*> constants_;
  int64_t steps_ = 0;
};

Trace::Trace(const Kernel& kernel, const std::vector<std::vector<int64_t>>& items, const std::function<void()>& poll) {
  const Machine machine(*this, kernel, items, poll);
}

const Formula* Trace::result(const Memory& memory, int64_t position) const {
  const auto found = results_.find({memory.get(), position});
  return found != results_.end() ? found->second : nullptr;
}

}  // namespace tir2cl::codegen
