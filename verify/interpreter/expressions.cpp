#include "verify/interpreter/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "ir/intrinsic.h"
#include "verify/interpreter/operations.h"

namespace tir2cl::ir::interpreter {

namespace {

bool has_distinct_lanes(const Expr& index) {
  return !index->type.is_vector() || (index->op == Op::Ramp && as_int(index->args[1]).value_or(0) != 0);
}

}  // namespace

ExprTranslator::ExprTranslator(Launch& launch, const Bindings& host, uint64_t rounding_seed)
    : launch_(launch),
      host_(host),
      builder_(launch.grid.lanes()),
      math_(builder_, rounding_seed),
      mask_(builder_.constant(1)),
      lane_number_(builder_.effect(operations::lane_number(), {})) {}

Values ExprTranslator::translate(const Expr& expr) {
  const ExprNode& node = *expr;
  const Type element = node.type.element();
  const auto each_lane = [&](auto function) {
    Values values = translate(node.args[0]);
    for (Value& value : values) value = function(value);
    return values;
  };
  switch (node.op) {
    case Op::Const:
      return {element.is_float() ? math_.real(element, node.float_value) : math_.integer(element, node.int_value)};
    case Op::Var: return variable(node);
    case Op::Load: return load(node.memory, node.args, node.type, node.location);
    case Op::Cast:
      return each_lane([&](Value value) { return math_.cast(node.args[0]->type.element(), element, value); });
    case Op::Reinterpret: return math_.reinterpret(node.args[0]->type.element(), element, translate(node.args[0]));
    case Op::BitNot:
    case Op::Not: return each_lane([&](Value value) { return math_.invert(element, value); });
    case Op::Select:
    case Op::IfThenElse: return choice(node);
    case Op::Ramp: {
      Values values = {scalar(node.args[0])};
      const Value stride = scalar(node.args[1]);
      for (int i = 1; i < node.type.lanes; ++i) {
        const Value offset = math_.binary(Op::Mul, element, stride, math_.integer(element, i));
        values.push_back(math_.binary(Op::Add, element, values[0], offset));
      }
      return values;
    }
    case Op::Broadcast: return Values(node.type.lanes, scalar(node.args[0]));
    case Op::Vector: {
      Values values;
      for (const Expr& arg : node.args) values.push_back(scalar(arg));
      return values;
    }
    case Op::Lane: return {lane(node)};
    case Op::Call: return call(node);
    case Op::Atomic: return {atomic(node)};
    default: return binary(node);
  }
}

Expr ExprTranslator::as_constant(Type type, const Values& values) const {
  Exprs lanes;
  for (const Value value : values) lanes.push_back(math_.as_constant(type.element(), value));
  return type.is_vector() ? make(Op::Vector, std::move(lanes)) : lanes[0];
}

Values ExprTranslator::variable(const ExprNode& node) {
  if (const auto entry = variables_.find(node.var); entry != variables_.end()) return entry->second;
  if (const auto entry = host_.find(node.var); entry != host_.end()) return translate(entry->second);
  throw ProgramError(node.location, fmt::format("the value of `{}` is not known here", node.var->name));
}

Values ExprTranslator::binary(const ExprNode& node) {
  const Type type = node.args[0]->type.element();
  Values values = translate(node.args[0]);
  const bool is_lazy = (node.op == Op::And || node.op == Op::Or) && !node.type.is_vector();
  const Values right = is_lazy ? guarded(node.args[1], node.op == Op::And ? values[0] : math_.invert(kBool, values[0]))
                               : translate(node.args[1]);
  for (size_t i = 0; i < values.size(); ++i) {
    if (node.op >= Op::Div && node.op <= Op::FloorMod && !type.is_float()) {
      report_if(effects::division_by_zero(), math_.binary(Op::Equal, type, right[i], math_.integer(type, 0)),
                {node.location});
    }
    values[i] = math_.binary(node.op, type, values[i], right[i]);
  }
  return values;
}

Values ExprTranslator::guarded(const Expr& expr, Value condition) {
  const Scoped mask(mask_, math_.both(mask_, condition));
  return translate(expr);
}

Values ExprTranslator::choice(const ExprNode& node) {
  const Values conditions = translate(node.args[0]);
  // A Select may evaluate both values, but nothing that is wrong with the one that it drops can matter.
  const bool is_scalar = conditions.size() == 1;
  Values values = is_scalar ? guarded(node.args[1], conditions[0]) : translate(node.args[1]);
  const Values others = is_scalar ? guarded(node.args[2], math_.invert(kBool, conditions[0])) : translate(node.args[2]);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = math_.select(node.type.element(), conditions[is_scalar ? 0 : i], values[i], others[i]);
  }
  return values;
}

Values ExprTranslator::call(const ExprNode& node) {
  std::vector<Values> args;
  for (const Expr& arg : node.args) args.push_back(translate(arg));
  const Type type = node.args[0]->type.element();
  Values values;
  for (size_t i = 0; i < args[0].size(); ++i) {
    Values lane_args;
    for (const Values& arg : args) lane_args.push_back(arg[i]);
    values.push_back(math_.call(*node.intrinsic, type, std::move(lane_args)));
  }
  if (node.intrinsic->result != Intrinsic::LaneSum) return values;
  for (size_t i = 1; i < values.size(); ++i) values[0] = math_.binary(Op::Add, type, values[0], values[i]);
  return {values[0]};
}

Value ExprTranslator::lane(const ExprNode& node) {
  const Values values = translate(node.args[0]);
  const Value position = to_index(node.args[1]->type, scalar(node.args[1]));
  Value result = builder_.constant(0, node.type.bits == 64);
  for (size_t i = 0; i < values.size(); ++i) {
    result = math_.select(node.type, math_.binary(Op::Equal, position, static_cast<int64_t>(i)), values[i], result);
  }
  return result;
}

void ExprTranslator::report_if(const Operation& operation, Value condition, Site site) {
  const Value at_fault = math_.both(mask_, condition);
  if (builder_.constant_bits(at_fault) == 0) return;
  builder_.repeatable_effect(operation, {builder_.varying(at_fault)}, add_site(std::move(site)), 0);
}

uint32_t ExprTranslator::add_site(Site site) {
  launch_.sites.push_back(std::move(site));
  return launch_.sites.size() - 1;
}

void ExprTranslator::add_region(Region region) {
  const uint32_t position = regions_[region.layout.memory] = launch_.regions.size();
  launch_.regions.push_back(std::move(region));
  copies_.emplace_back();
  set_copies(position);
}

void ExprTranslator::set_copies(uint32_t region) {
  const Grid& grid = launch_.grid;
  const Region::Sharing sharing = launch_.regions[region].sharing;
  copies_[region] = {builder_.constant(0)};
  if (sharing == Region::Item) {
    copies_[region] = {first_replica(), virtual_threads_ == grid.replicas && !launch_.regions[region].is_sparse};
  }
  if (sharing == Region::Group) {
    const Value team = math_.binary(Op::FloorDiv, lane_number_, grid.team * grid.replicas);
    copies_[region] = {
        launch_.regions[region].is_sparse ? team : math_.binary(Op::Mul, team, launch_.regions[region].layout.cells)};
  }
}

Value ExprTranslator::first_replica() {
  if (virtual_threads_ == launch_.grid.replicas) return lane_number_;
  const Value replica = math_.binary(Op::FloorMod, lane_number_, launch_.grid.replicas);
  const Value item = math_.binary(Op::Sub, kInt32, lane_number_, replica);
  return math_.binary(Op::Add, kInt32, item, math_.binary(Op::FloorMod, replica, virtual_threads_));
}

Value ExprTranslator::to_index(Type type, Value value) {
  if (type.bits == 64) return builder_.pure(operations::saturate(type.kind == Type::Int), {value});
  return math_.cast(type, kInt32, value);
}

Values ExprTranslator::flat_indices(const Layout& layout, const Exprs& indices) {
  const bool is_wide = std::ranges::any_of(indices, [](const Expr& index) { return index->type.bits == 64; });
  const Type type = is_wide ? kInt64 : kInt32;
  Values flat = {math_.integer(type, 0)};
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const Value row =
        axis == 0 ? flat[0] : math_.binary(Op::Mul, type, flat[0], math_.integer(type, layout.shape[axis]));
    flat = translate(indices[axis]);
    for (Value& index : flat)
      index = math_.binary(Op::Add, type, row, math_.cast(indices[axis]->type.element(), type, index));
  }
  for (Value& index : flat) index = to_index(type, index);
  return flat;
}

Values ExprTranslator::texel_indices(const Exprs& indices, uint32_t site, bool is_store) {
  Values operands = {builder_.varying(mask_)};
  for (size_t axis = 0; axis < 3; ++axis)
    operands.push_back(builder_.varying(to_index(indices[axis]->type, scalar(indices[axis]))));
  const uint32_t region = launch_.sites[site].region;
  const uint64_t channel_count = launch_.regions[region].layout.memory->image.lanes;
  Values flat = translate(indices[3]);
  operands.emplace_back();
  for (Value& index : flat) {
    const Value channel = to_index(indices[3]->type.element(), index);
    // The channels that are known to exist share one look at the coordinates.
    const bool is_known = builder_.constant_bits(channel).value_or(channel_count) < channel_count;
    operands.back() = builder_.varying(is_known ? builder_.constant(0) : channel);
    index = builder_.repeatable_effect(effects::texel(is_store), operands, site, region);
    if (is_known) index = math_.binary(Op::Add, kInt32, index, channel);
  }
  return flat;
}

ExprTranslator::Place ExprTranslator::locate(const Memory& memory, const Exprs& indices, Type element, Site site,
                                             bool is_store) {
  const uint32_t region = site.region = regions_.at(memory);
  const Layout& layout = launch_.regions[region].layout;
  const int cells = site.cells = element.bits / layout.cell_bits;
  Place place{region, add_site(std::move(site))};
  const bool is_texture = memory->scope == Scope::Texture;
  for (Value index : is_texture ? texel_indices(indices, place.site, is_store) : flat_indices(layout, indices)) {
    if (cells > 1) {
      const int64_t limit = std::numeric_limits<int32_t>::max() / cells - 1;
      index = math_.binary(Op::Mul, math_.binary(Op::Max, math_.binary(Op::Min, index, limit), -limit), cells);
    }
    for (int cell = 0; cell < cells; ++cell) place.indices.push_back(math_.binary(Op::Add, index, cell));
  }
  return place;
}

effects::Addressing ExprTranslator::addressing(const Place& place, Value index) const {
  const bool is_own = copies_[place.region].one_per_lane && builder_.is_uniform(index);
  return is_own ? effects::Addressing::OwnCopy : effects::Addressing::General;
}

Values ExprTranslator::operands(const Place& place, Value index) {
  if (addressing(place, index) == effects::Addressing::General) index = builder_.varying(index);
  return {builder_.varying(mask_), index, builder_.varying(copies_[place.region].first_cell)};
}

Values ExprTranslator::load(const Memory& memory, const Exprs& indices, Type type, Location location) {
  const Place place = locate(memory, indices, type.element(), {location}, false);
  const Region& region = launch_.regions[place.region];
  // Each line that may race must make its own load, since a race is waived by line.
  const auto [key, is_new] = load_keys_[place.region].try_emplace(region.is_written ? location.line : 0, key_count_);
  key_count_ += is_new ? 1 : 0;
  Values cells;
  for (const Value index : place.indices) {
    const Operation operation = effects::load(region, addressing(place, index));
    cells.push_back(builder_.repeatable_effect(operation, operands(place, index), place.site, key->second));
  }
  return region.is_widened ? cells : math_.reinterpret(unsigned_type(region.layout.cell_bits), type.element(), cells);
}

void ExprTranslator::report_collisions(const Place& place, const Values& cells, Type bits) {
  const int64_t size = launch_.regions[place.region].layout.cells;
  Value collides = builder_.constant(0);
  for (size_t i = 0; i < cells.size(); ++i) {
    const Value is_inside = math_.binary(Op::Less, kUInt32, place.indices[i], math_.integer(kUInt32, size));
    for (size_t j = 0; j < i; ++j) {
      const Value same_cell =
          math_.both(is_inside, math_.binary(Op::Equal, kInt32, place.indices[i], place.indices[j]));
      const Value other_value = math_.binary(Op::NotEqual, bits, cells[i], cells[j]);
      collides = math_.binary(Op::Or, kBool, collides, math_.both(same_cell, other_value));
    }
  }
  const Value at_fault = builder_.varying(math_.both(mask_, collides));
  builder_.effect(effects::colliding_vector_lanes(), {at_fault}, place.site);
}

void ExprTranslator::forget_loads(uint32_t region) {
  if (launch_.regions[region].is_written) load_keys_.erase(region);
}

void ExprTranslator::begin_store(uint32_t region) {
  forget_loads(region);
  if (launch_.regions[region].is_ordered) builder_.effect(effects::next_statement(), {});
}

void ExprTranslator::store(const Memory& memory, const Exprs& indices, Type type, const Values& values,
                           Location location) {
  const Place place = locate(memory, indices, type.element(), {location}, true);
  const Region& region = launch_.regions[place.region];
  const Values cells =
      region.is_widened ? values : math_.reinterpret(type.element(), unsigned_type(region.layout.cell_bits), values);
  if (!has_distinct_lanes(indices.back())) {
    report_collisions(place, cells, region.cell_bytes() == 8 ? kInt64 : kInt32);
  }
  begin_store(place.region);
  for (size_t i = 0; i < cells.size(); ++i) {
    Values all = operands(place, place.indices[i]);
    all.push_back(builder_.varying(cells[i]));
    builder_.effect(effects::store(region, addressing(place, place.indices[i])), all, place.site);
  }
}

Value ExprTranslator::atomic(const ExprNode& node) {
  const Site site{.location = node.location, .atomic = static_cast<Atomic>(node.int_value)};
  const Place place = locate(node.memory, {node.args[0]}, node.type, site, true);
  const Region& region = launch_.regions[place.region];
  if (place.indices.size() > 1) {
    throw ProgramError(node.location, fmt::format("`{}` is updated atomically, and also accessed in narrower pieces",
                                                  node.memory->name));
  }
  const Type bits = unsigned_type(node.type.bits);
  const auto operand = [&](const Expr& expr) {
    return builder_.varying(math_.reinterpret(node.type, bits, translate(expr))[0]);
  };
  const Value value = operand(node.args[1]);
  const Value expected = node.args.size() > 2 ? operand(node.args[2]) : value;
  // Of the lanes that do the same, one does the update and tells the others.
  const Value mask = math_.both(mask_, math_.binary(Op::Equal, kInt32, first_replica(), lane_number_));
  begin_store(place.region);
  const Value old = builder_.effect(effects::atomic(region, node.type),
                                    {builder_.varying(mask), builder_.varying(place.indices[0]),
                                     builder_.varying(copies_[place.region].first_cell), value, expected},
                                    place.site);
  return math_.reinterpret(bits, node.type,
                           {builder_.pure(operations::shuffle(bits.bits == 64), {old, first_replica()})})[0];
}

}  // namespace tir2cl::ir::interpreter
