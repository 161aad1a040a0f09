#include "verify/equivalence/encoding.h"

#include <algorithm>

#include "ir/walk.h"

namespace tir2cl::verify {
namespace {

using namespace ir;

/// The parameters whose values must be real for the function to run at all.
ParamSet controlling_params(const Function& function, const Dataflow& flow) {
  ParamSet found;
  for (size_t i = 0; i < function.sizes.size(); ++i) found |= ParamSet::of(function.parameters.size() + i);
  // A read of an input at any index is just another input, so that index need not be real.
  std::unordered_set<Memory> inputs;
  const std::unordered_set<Memory> written = written_memories(function.body);
  for (const Parameter& parameter : function.parameters) {
    const auto* memory = std::get_if<Memory>(&parameter);
    if (memory == nullptr) continue;
    found |= flow.sources(extents_of(*memory));
    if (!written.contains(*memory)) inputs.insert(*memory);
  }
  visit_accesses(function.body, [&](const Access& access) {
    if (!inputs.contains(access.memory)) found |= flow.sources(access.indices);
  });
  visit_exprs(function.body, [&](const Expr& expr) {
    if (expr->op == Op::Atomic) found |= flow.sources(expr);
    if (expr->op == Op::Lane) found |= flow.sources(expr->args[1]);
  });
  visit(function.body, [&](const Stmt& stmt) {
    if (const auto* alloc = stmt->as<Alloc>()) {
      found |= flow.sources(extents_of(alloc->memory));
    } else if (const auto* branch = stmt->as<If>()) {
      const Block both{stmt};
      if (holds<Jump>(both) || holds<While>(both) || holds<Assert>(both) || holds<AllReduce>(both))
        found |= flow.sources(branch->condition);
    } else if (stmt->as<For>() || stmt->as<While>() || stmt->as<Assert>() || stmt->as<Reduction>() ||
               stmt->as<Kernel>()) {
      for_each_expr(stmt, [&](const Expr& expr) { found |= flow.sources(expr); });
    }
  });
  return found;
}

}  // namespace

std::unordered_map<Memory, int> narrowest_views(const Function& function) {
  std::unordered_map<Memory, int> bits;
  visit_accesses(function.body, [&](const Access& access) {
    if (access.type.element() == access.memory->type) return;
    int& narrowest = bits.try_emplace(access.memory, access.memory->type.bits).first->second;
    narrowest = std::min<int>(narrowest, access.type.bits);
  });
  return bits;
}

Encoding choose_encoding(const Function& first, const Function& second) {
  const std::array functions{&first, &second};
  const std::array flows{Dataflow(first, Dataflow::Influence), Dataflow(second, Dataflow::Influence)};
  Encoding encoding{controlling_params(first, flows[0]) | controlling_params(second, flows[1]),
                    std::vector<int>(first.parameters.size())};
  for (const Function* function : functions) {
    for (const auto& [memory, bits] : narrowest_views(*function)) {
      const auto found = std::ranges::find(function->parameters, Parameter(memory));
      if (found == function->parameters.end()) continue;
      int& cell_bits = encoding.cell_bits[found - function->parameters.begin()];
      cell_bits = cell_bits == 0 ? bits : std::min(cell_bits, bits);
    }
  }
  // What either function stores in a concrete parameter has to be concrete too.
  for (ParamSet before; before != encoding.concrete;) {
    before = encoding.concrete;
    for (size_t side = 0; side < functions.size(); ++side) {
      for (size_t i = 0; i < first.parameters.size(); ++i) {
        const auto* memory = std::get_if<Memory>(&functions[side]->parameters[i]);
        if (memory != nullptr && before.contains(i)) encoding.concrete |= flows[side].sources(*memory);
      }
    }
  }
  return encoding;
}

}  // namespace tir2cl::verify
