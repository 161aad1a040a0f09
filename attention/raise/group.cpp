#include "attention/raise/group.h"

#include <fmt/core.h>

#include <map>
#include <numeric>

#include "graph/walk.h"
#include "ir/build.h"
#include "ir/intrinsic.h"
#include "ir/scopes.h"
#include "ir/walk.h"

namespace tir2cl::attention {

using namespace ir;

namespace {

constexpr Term kUnknown = TermPool::kUnknown;
/// In a cell: the rest of a wide scalar; and whatever an earlier trip has left.
constexpr Term kCovered = (1U << 31) - 1;
constexpr Term kStale = kCovered - 1;

constexpr int64_t kMaxItems = 1024;
constexpr int64_t kMaxCells = 1 << 24;
constexpr size_t kMaxSteps = 200'000'000;

bool is_float_tensor_read(const Expr& expr) {
  return expr->op == Op::Load && expr->type.is_float() && !is_on_chip(expr->memory);
}

}  // namespace

bool is_key_loop(const Stmt& stmt) {
  const auto* loop = stmt->as<For>();
  bool has_power = false;
  if (loop == nullptr || (as_int(loop->extent) && !holds<Barrier>(loop->body))) return false;
  visit_exprs(loop->body,
              [&](const Expr& part) { has_power |= part->op == Op::Call && part->intrinsic->name == "exp2"; });
  return has_power;
}

Group::Group(TermPool& pool, const Kernel& kernel, std::function<void(const Stmt&)> on_loop)
    : pool_(pool), on_loop_(std::move(on_loop)) {
  for (const auto& axis : kernel.axes) {
    if (!axis.tag.is_item) continue;
    const int64_t extent = as_int(axis.extent).value_or(0);
    if (extent < 1 || extent > kMaxItems / static_cast<int64_t>(size_)) throw Refusal{"its groups have no fixed size"};
    size_ *= static_cast<size_t>(extent);
  }
  size_t stride = size_;
  for (const auto& axis : kernel.axes) {
    if (is_constant(axis.extent, 1)) bind(axis.var, pool_.integer(axis.var->type, 0));
    if (!axis.tag.is_item) continue;
    const auto extent = static_cast<size_t>(axis.extent->int_value);
    stride /= extent;
    Terms positions;
    for (size_t item = 0; item < size_; ++item)
      positions.push_back(pool_.integer(axis.var->type, static_cast<int64_t>(item / stride % extent)));
    variables_[axis.var] = std::move(positions);
    item_axes_.push_back(axis.var);
  }
  active_.resize(size_);
  std::iota(active_.begin(), active_.end(), 0);

  visit_accesses(kernel.body, [&](const Access& access) {
    if (!is_on_chip(access.memory)) return;
    size_t& unit = storage_.try_emplace(access.memory, Storage{size_t{8}}).first->second.unit;
    unit = std::min<size_t>({unit, access.type.bits / 8U, access.memory->type.bits / 8U});
  });
  for (auto& [memory, storage] : storage_) {
    const int64_t count = as_int(element_count(memory)).value_or(kMaxCells);
    const size_t copies = memory->scope == Scope::Local ? size_ : 1;
    if (count < 0 || count >= kMaxCells / static_cast<int64_t>(copies))
      throw Refusal{fmt::format("`{}` is too large to follow", memory->name)};
    storage.count = static_cast<size_t>(count * memory->type.bytes()) / storage.unit;
    storage.cells.resize(storage.count * copies, kUnknown);
  }
}

std::optional<Group::Cell> Group::locate(const Memory& memory, const std::vector<Terms>& indices, Type type,
                                         size_t item, size_t lane) const {
  int64_t flat = 0;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const Terms& all = indices[axis];
    const auto index = pool_.as_int(all.size() == size_ ? all[item] : all[item * type.lanes + lane]);
    if (!index || *index < 0 || *index > kMaxCells || flat > kMaxCells) return std::nullopt;
    flat = (axis == 0 ? 0 : flat * as_int(memory->shape[axis]).value_or(kMaxCells)) + *index;
  }
  const Storage& storage = storage_.at(memory);
  const size_t width = type.bits / 8U / storage.unit;
  const size_t position = static_cast<size_t>(flat) * width;
  if (position + width > storage.count) return std::nullopt;
  return Cell{memory, position + (memory->scope == Scope::Local ? item * storage.count : 0), type.element()};
}

Term Group::read(const Cell& cell) {
  Storage& storage = storage_.at(cell.memory);
  const auto own = std::span(storage.cells).subspan(cell.position, cell.type.bits / 8U / storage.unit);
  if (std::ranges::count(own, kStale) == std::ssize(own)) {
    carried_.push_back({cell, kUnknown, pool_.state(cell.type)});
    set(cell, carried_.back().state);
  }
  const bool is_whole =
      own[0] != kCovered && own[0] != kStale && std::ranges::count(own, kCovered) + 1 == std::ssize(own);
  return is_whole && pool_[own[0]].type == cell.type ? own[0] : kUnknown;
}

void Group::set(const Cell& cell, Term value) {
  Storage& storage = storage_.at(cell.memory);
  std::ranges::fill(std::span(storage.cells).subspan(cell.position, cell.type.bits / 8U / storage.unit), kCovered);
  storage.cells[cell.position] = value;
}

Terms Group::lane_operands(const std::vector<Terms>& operands, size_t item, size_t lane) const {
  Terms own;
  for (const Terms& all : operands)
    own.push_back(all.size() == size_ ? all[item] : all[all.size() / size_ * item + lane]);
  return own;
}

Term Group::evaluate_lane(const Expr& expr, const std::vector<Terms>& operands, size_t item, size_t lane) {
  const Type type = expr->type.element();
  switch (expr->op) {
    case Op::Broadcast: return operands[0][item];
    case Op::Vector: return operands[lane][item];
    case Op::Ramp: {
      const Term step = pool_.binary(Op::Mul, operands[1][item], pool_.integer(type, static_cast<int64_t>(lane)));
      return pool_.binary(Op::Add, operands[0][item], step);
    }
    case Op::Lane: {
      const int64_t lanes = expr->args[0]->type.lanes;
      const int64_t position = pool_.as_int(operands[1][item]).value_or(-1);
      return position >= 0 && position < lanes ? operands[0][item * lanes + position] : kUnknown;
    }
    default: break;
  }
  if (expr->op == Op::Load && is_on_chip(expr->memory)) {
    const auto cell = locate(expr->memory, operands, expr->type, item, lane);
    Term value = cell ? read(*cell) : kUnknown;
    for (const Condition& condition : conditions_) value = pool_.given(value, condition.terms[item], condition.truth);
    return value;
  }
  const Terms own = lane_operands(operands, item, lane);
  // The two halves of a rotary embedding keep one shape, so that one formula is found for both.
  const bool is_choice = expr->op == Op::IfThenElse || expr->op == Op::Select;
  if (is_choice && pool_.as_int(own[0]) && own[1] != kUnknown && own[2] != kUnknown &&
      (type.is_float() || !expr->type.is_bool()) && (contains(expr, is_float_tensor_read) || !expr->reads_memory))
    return pool_.keep_choice(own[0], own[1], own[2]);
  return pool_.apply(*expr, own);
}

Terms Group::evaluate(const Expr& expr) {
  const size_t lanes = expr->type.lanes;
  steps_ += size_ * lanes;
  if (steps_ > kMaxSteps) throw Refusal{"its tiles are too large to follow"};
  if (expr->op == Op::Var) {
    if (const auto found = variables_.find(expr->var); found != variables_.end()) return found->second;
    return Terms(size_ * lanes, lanes == 1 ? pool_.variable(expr->var) : kUnknown);
  }
  if (expr->op == Op::Const) {
    const Type type = expr->type;
    return Terms(size_, type.is_float() ? pool_.number(type, expr->float_value) : pool_.integer(type, expr->int_value));
  }
  const bool mixes_lanes = (expr->op == Op::Reinterpret || expr->op == Op::Call) && expr->args[0]->type.lanes != lanes;
  if (expr->op == Op::Atomic || mixes_lanes) throw Refusal{"it has an atomic, or an operation across a vector's lanes"};
  const std::vector<Terms> operands = evaluate(expr->args);
  Terms values(size_ * lanes, kUnknown);
  const bool is_binary = expr->op >= Op::Add && expr->op <= Op::Or && operands.size() == 2;
  for (const size_t item : active_) {
    for (size_t lane = 0, at = item * lanes; lane < lanes; ++lane, ++at) {
      values[at] = is_binary ? pool_.binary(expr->op, operands[0][at], operands[1][at])
                             : evaluate_lane(expr, operands, item, lane);
    }
  }
  return values;
}

std::vector<Terms> Group::evaluate(const Exprs& exprs) {
  std::vector<Terms> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) values.push_back(evaluate(expr));
  return values;
}

Term Group::uniform(const Expr& expr) {
  const Terms values = evaluate(expr);
  const Term first = values[active_[0]];
  if (first == kUnknown || std::ranges::any_of(active_, [&](size_t item) { return values[item] != first; }))
    throw Refusal{"its work-items do not agree on the course of a loop"};
  return first;
}

/// What a cell holds once `value` is stored under the conditions from `depth` on.
Term Group::merge(Term old, Term value, size_t item, size_t depth) {
  if (depth == conditions_.size()) return value;
  const Term condition = conditions_[depth].terms[item];
  const bool truth = conditions_[depth].truth;
  const Term inner = merge(pool_.given(old, condition, truth), value, item, depth + 1);
  return truth ? pool_.choose(condition, inner, old) : pool_.choose(condition, old, inner);
}

void Group::store(const Memory& memory, const Exprs& indices, Type type, const Terms& values) {
  const std::vector<Terms> places = evaluate(indices);
  std::unordered_map<size_t, Term> stored;
  for (const size_t item : active_) {
    Term path = pool_.integer(kBool, 1);
    for (const auto& [terms, truth] : conditions_)
      path = pool_.binary(Op::And, path, truth ? terms[item] : pool_.negate(terms[item]));
    for (size_t lane = 0; lane < type.lanes; ++lane) {
      Term value = values[item * type.lanes + lane];
      if (!is_on_chip(memory)) {
        writes_.push_back({memory, lane_operands(places, item, lane), value, path});
        continue;
      }
      const auto cell = locate(memory, places, type, item, lane);
      if (!cell) throw Refusal{fmt::format("a store to `{}` has no fixed place inside it", memory->name)};
      if (!pool_.as_int(path)) value = merge(read(*cell), value, item, 0);
      const bool may_clash = memory->scope == Scope::Shared || type.is_vector();
      if (may_clash && stored.try_emplace(cell->position, value).first->second != value)
        throw Refusal{fmt::format("its work-items store different values to one element of `{}`", memory->name)};
      set(*cell, value);
    }
  }
}

void Group::assign(const Expr& element, Term value) {
  store(element->memory, element->args, element->type, Terms(size_, value));
}

void Group::branch(const Terms& condition, bool truth, const Block& body) {
  std::vector<size_t> others = active_;
  std::erase_if(active_, [&](size_t item) { return pool_.as_int(condition[item]) == (truth ? 0 : 1); });
  if (std::ranges::any_of(active_, [&](size_t item) { return condition[item] == kUnknown; }))
    throw Refusal{"a condition depends on memory that was not written"};
  conditions_.push_back({condition, truth});
  if (!active_.empty()) run(body);
  conditions_.pop_back();
  active_ = std::move(others);
}

void Group::repeat(const Stmt& stmt, const For& loop) {
  const auto first = pool_.as_int(uniform(loop.min));
  const auto count = pool_.as_int(uniform(loop.extent));
  if (loop.kind == For::VirtualThread) throw Refusal{"it has virtual threads"};
  if (!first || !count || (!has_met_keys_ && count > 1 && holds<Barrier>(loop.body) && is_key_loop(stmt)))
    return on_loop_(stmt);
  for (int64_t trip = 0; trip < *count && !loop.body.empty(); ++trip) {
    bind(loop.var, uniform(loop.min + trip));
    run(loop.body);
  }
}

void Group::all_reduce(const AllReduce& reduce) {
  const bool is_sum = graph::operator_of({reduce.left, reduce.right, reduce.combined, reduce.identities}) == Op::Add;
  if (!is_sum || reduce.values[0]->type.is_vector() || !is_constant(reduce.identities[0], 0) || !is_unconditional() ||
      pool_.as_int(uniform(reduce.condition)) != 1)
    throw Refusal{"it has an all-reduce that is no plain sum"};
  const auto team_of = [&](size_t item) {
    Terms team;
    for (const Var& axis : item_axes_) {
      if (std::ranges::count(reduce.threads, axis) == 0) team.push_back(variables_.at(axis)[item]);
    }
    return team;
  };
  Terms values = evaluate(reduce.values[0]);
  std::map<Terms, Term> sums;
  for (const size_t item : active_) {
    const auto [sum, is_new] = sums.try_emplace(team_of(item), values[item]);
    if (!is_new) sum->second = pool_.binary(Op::Add, sum->second, values[item]);
  }
  for (const size_t item : active_) values[item] = sums.at(team_of(item));
  store(reduce.results[0]->memory, reduce.results[0]->args, reduce.results[0]->type, values);
}

void Group::run(const Stmt& stmt) {
  if (const auto* let = stmt->as<Let>()) {
    variables_[let->var] = evaluate(let->value);
  } else if (const auto* alloc = stmt->as<Alloc>()) {
    if (!is_on_chip(alloc->memory)) throw Refusal{fmt::format("it declares the tensor `{}`", alloc->memory->name)};
    if (storage_.contains(alloc->memory)) std::ranges::fill(storage_.at(alloc->memory).cells, kUnknown);
  } else if (const auto* write = stmt->as<Store>()) {
    store(write->memory, write->indices, write->value->type, evaluate(write->value));
  } else if (const auto* choice = stmt->as<If>()) {
    const Terms condition = evaluate(choice->condition);
    branch(condition, true, choice->then_body);
    branch(condition, false, choice->else_body);
  } else if (const auto* loop = stmt->as<For>()) {
    repeat(stmt, *loop);
  } else if (const auto* reduction = stmt->as<Reduction>()) {
    branch(evaluate(is_first_step(*reduction)), true, reduction->init);
    run(reduction->body);
  } else if (const auto* reduce = stmt->as<AllReduce>()) {
    all_reduce(*reduce);
  } else if (stmt->as<While>() != nullptr) {
    on_loop_(stmt);
  } else if (stmt->as<Barrier>() == nullptr) {
    throw Refusal{"it has a jump, an assertion or an atomic"};
  }
}

void Group::run(const Block& block) {
  for (const Stmt& stmt : block) run(stmt);
}

void Group::forget(const Block& body) {
  for (const Memory& memory : written_memories(body)) {
    if (is_on_chip(memory)) std::ranges::fill(storage_.at(memory).cells, kUnknown);
  }
}

std::vector<Group::Carried> Group::run_trip(const Block& body) {
  has_met_keys_ = true;
  std::unordered_map<Memory, Terms> before;
  for (const Memory& memory : written_memories(body)) {
    if (!is_on_chip(memory)) throw Refusal{fmt::format("it writes `{}` in the loop over the keys", memory->name)};
    Terms& cells = storage_.at(memory).cells;
    before[memory] = std::exchange(cells, Terms(cells.size(), kStale));
  }
  run(body);
  std::vector<Carried> carried = std::exchange(carried_, {});
  for (Carried& each : carried) each.next = read(each.cell);
  for (auto& [memory, cells] : before) storage_.at(memory).cells = std::move(cells);
  for (Carried& each : carried) each.initial = read(each.cell);
  forget(body);
  return carried;
}

}  // namespace tir2cl::attention
