#include "codegen/opencl/storage.h"

#include "ir/analysis/facts.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

Type stored_as(Type type) { return type.is_bool() ? kInt8.with_lanes(type.lanes) : type; }

/// Reads and writes values as runs of a memory's unit, which is no wider than they are.
struct Recoder {
  std::unordered_map<Memory, Type> units;

  Expr index_in(Type unit, const Expr& index, Type type) const {
    const int parts = type.bits / unit.bits;
    return parts == 1 ? index : dense(index * parts, parts);
  }

  Expr recode(const Expr& expr) const {
    const auto found = expr->op == Op::Load ? units.find(expr->memory) : units.end();
    if (found == units.end()) return expr;
    const Type unit = found->second;
    const Type stored = stored_as(expr->type);
    const auto fetch = [&](const Expr& index, Type type) {
      const Expr raw = load(expr->memory, {index_in(unit, index, type)}, unit, expr->location);
      return raw->type == type ? raw : reinterpret(type, raw);
    };
    const Expr& index = expr->args[0];
    if (stored.bits == unit.bits) return cast(expr->type, fetch(index, stored));
    return per_lane(stored.lanes, [&](int lane) { return fetch(lane_of(index, lane), stored.element()); });
  }

  void recode(const Stmt& stmt, Block& out) const {
    const auto* whole = stmt->as<Store>();
    const auto found = whole != nullptr ? units.find(whole->memory) : units.end();
    if (found == units.end()) return out.push_back(stmt);
    const Type unit = found->second;
    const auto put = [&](const Expr& at, const Expr& value) {
      const Expr index = index_in(unit, at, value->type);
      const Type raw = unit.with_lanes(index->type.lanes);
      out.push_back(store(whole->memory, index, raw == value->type ? value : reinterpret(raw, value), stmt->location));
    };
    const Expr value = cast(stored_as(whole->value->type), whole->value);
    if (value->type.bits == unit.bits || !value->type.is_vector()) return put(whole->indices[0], value);
    const Expr held = hold("value", value, stmt->location, out);
    const Expr index = hold("index", whole->indices[0], stmt->location, out);
    for (int lane = 0; lane < value->type.lanes; ++lane) put(lane_of(index, lane), lane_of(held, lane));
  }
};

/// The private and constant arrays whose vectors are to be split. Any other way to reach a vector in an array of
/// scalars takes the array's address, and a compiler then keeps the array in memory and not in registers.
std::unordered_set<Memory> arrays_of_scalars(const Block& body) {
  std::unordered_set<Memory> found;
  std::unordered_set<Memory> indexed_at_run_time;
  std::unordered_map<Memory, int> lengths;
  visit_accesses(body, [&](const Access& access) {
    const Memory& memory = access.memory;
    if (memory->scope == Scope::Constant) found.insert(memory);
    if (memory->scope != Scope::Local) return;
    const int lanes = access.type.lanes;
    const Expr base = dense_base(access.indices[0]);
    if (lanes == 1 || !base) {
      const auto is_variable = [](const Expr& part) { return part->var || part->memory; };
      if (lanes == 1 ? !as_int(base) : contains(access.indices[0], is_variable) || access.indices[0]->op != Op::Ramp)
        indexed_at_run_time.insert(memory);
      return;
    }
    const bool is_aligned = lanes != 3 && Facts().linear(base).common_factor() % lanes == 0;
    if (!is_aligned || lengths.try_emplace(memory, lanes).first->second != lanes) found.insert(memory);
  });
  found.insert(indexed_at_run_time.begin(), indexed_at_run_time.end());
  return found;
}

}  // namespace

Block unify_storage(const Block& body) {
  std::unordered_map<Memory, Type> first;
  Recoder recoder;
  visit_accesses(body, [&](const Access& access) {
    if (access.memory->scope == Scope::Texture) return;
    const Type type = stored_as(access.type.element());
    // A constant array is printed as values of its own type.
    const Type own = access.memory->scope == Scope::Constant ? stored_as(access.memory->type) : type;
    Type& unit = first.try_emplace(access.memory, own).first->second;
    const bool differs = unit != type;
    if (differs) unit = {Type::UInt, std::min(unit.bits, type.bits)};
    if (differs || unit != access.type.element()) recoder.units[access.memory] = unit;
  });
  if (recoder.units.empty()) return body;
  for (auto& [memory, unit] : recoder.units) unit = first.at(memory);
  const Block loaded = map_exprs(
      body, [&](const Expr& expr) { return rewrite(expr, [&](const Expr& part) { return recoder.recode(part); }); });
  return rewrite(loaded, [&](const Stmt& stmt, Block& out) { recoder.recode(stmt, out); });
}

Block split_gathers(const Block& body) {
  const std::unordered_set<Memory> of_scalars = arrays_of_scalars(body);
  const auto is_gather = [&](const Memory& memory, const Exprs& indices) {
    return memory->scope != Scope::Texture && indices[0]->type.is_vector() &&
           (!dense_base(indices[0]) || of_scalars.contains(memory));
  };
  bool has_any = false;
  visit_accesses(body, [&](const Access& access) { has_any |= is_gather(access.memory, access.indices); });
  if (!has_any) return body;
  const auto gather = [&](const Expr& expr) {
    if (expr->op != Op::Load || !is_gather(expr->memory, expr->args)) return expr;
    return per_lane(expr->type.lanes, [&](int lane) {
      return load(expr->memory, {lane_of(expr->args[0], lane)}, expr->type.element(), expr->location);
    });
  };
  return rewrite(
      map_exprs(body, [&](const Expr& expr) { return rewrite(expr, gather); }), [&](const Stmt& stmt, Block& out) {
        const auto* whole = stmt->as<Store>();
        if (whole == nullptr || !is_gather(whole->memory, whole->indices)) return out.push_back(stmt);
        const Expr value = hold(whole->memory->name + "_value", whole->value, stmt->location, out);
        const Expr& at = whole->indices[0];
        const Expr index = !at->reads_memory ? at : hold(whole->memory->name + "_index", at, stmt->location, out);
        for (int lane = 0; lane < value->type.lanes; ++lane)
          out.push_back(store(whole->memory, lane_of(index, lane), lane_of(value, lane), stmt->location));
      });
}

}  // namespace tir2cl::codegen
