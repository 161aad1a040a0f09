#include "graph/raise/outputs.h"

#include <fmt/core.h>

#include <algorithm>

namespace tir2cl::graph::symbolic {
namespace {

/// The definitions for writes that do not accumulate. They are right if they turn out not to overlap.
Definitions define(const ir::Memory& tensor, Writes writes) {
  for (Write& write : writes) {
    write = {write.counters, write.loops, resolve_provisos(write.guard), write.indices, resolve_provisos(write.value)};
    // A dead branch may be all that keeps copies from being alike.
    if (writes.size() > 1) write.value = Context().inside(write.counters).assuming(write.guard).simplify(write.value);
  }
  Definitions definitions;
  for (const Write& write : roll_up(writes))
    definitions.push_back(normalize({tensor, write.counters, write.guard, write.indices, write.value}));
  return definitions;
}

bool overlap(const Definitions& definitions) {
  for (size_t i = 0; i < definitions.size(); ++i) {
    const auto inverse = definitions[i].inverse();
    if (!inverse || !inverse->is_injective()) return true;
    for (size_t j = i + 1; j < definitions.size(); ++j) {
      if (!is_false(inverse->at(definitions[j].indices, definitions[j].context()).condition)) return true;
    }
  }
  return false;
}

/// One write for each set of elements that is stored to, whose value is what the kernel would read there at its end.
Writes read_back(const ir::Memory& tensor, History& history) {
  Writes firsts;
  for (const Write& write : history.writes(tensor)) {
    const Context context = Context().inside(write.counters).assuming(write.guard);
    const auto covers = [&](const Write& first) {
      if (first.inverse() == nullptr) return false;
      const Preimage points = first.inverse()->at(write.indices, context);
      return context.proves(all_of({is_inhabited(points.free), points.condition}));
    };
    if (std::ranges::any_of(firsts, covers)) continue;
    Formulas element;
    for (const Index& index : write.indices) element.push_back(number(index));
    const ir::Type type = write.value->type;
    const Formula load = operation(ir::Op::Load, type, element, ir::load(tensor, {ir::int32(0)}, type));
    Write& first = firsts.emplace_back(write);
    first.accumulates = false;
    first.value = history.read(load, write.indices, context);
  }
  return firsts;
}

void require_known(const Formula& formula) {
  visit(formula, [](const Formula& part) {
    if (part->kind == FormulaNode::Unknown) throw Refusal{part->reason};
  });
}

}  // namespace

Definitions final_contents(const ir::Memory& tensor, History& history) {
  const Writes& writes = history.writes(tensor);
  if (std::ranges::any_of(writes, [&](const Write& write) { return write.value->type != writes[0].value->type; }))
    throw Refusal{fmt::format("it writes `{}` as several types", tensor->name)};
  if (std::ranges::none_of(writes, &Write::accumulates)) {
    Definitions definitions = define(tensor, writes);
    if (!overlap(definitions)) return definitions;
    if (std::ranges::any_of(writes, [](const Write& write) { return write.inverse() == nullptr; }))
      throw Refusal{fmt::format("its stores to `{}` overlap or follow no regular pattern", tensor->name)};
  }
  Definitions definitions = define(tensor, read_back(tensor, history));
  for (const Definition& definition : definitions) require_known(definition.value);
  if (overlap(definitions)) throw Refusal{fmt::format("its stores to `{}` may overlap", tensor->name)};
  return definitions;
}

}  // namespace tir2cl::graph::symbolic
