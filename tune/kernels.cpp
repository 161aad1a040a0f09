#include "tune/kernels.h"

#include "graph/plain.h"
#include "graph/print.h"
#include "graph/walk.h"
#include "runtime/hash.h"
#include "tune/records.h"

namespace tir2cl::tune {
namespace {

using namespace ir;

bool is_kernel(const graph::Node& node) {
  const auto* opaque = std::get_if<graph::Opaque>(&node);
  return opaque != nullptr ? opaque->stmt->as<Kernel>() != nullptr : std::holds_alternative<graph::Stage>(node);
}

/// `host` holds the lets and the constant tables that are in scope.
void collect(const graph::Nodes& nodes, const Function& signature, Block host, std::vector<KernelUnit>& units) {
  for (const graph::Node& node : nodes) {
    const auto* opaque = std::get_if<graph::Opaque>(&node);
    if (const auto* branch = std::get_if<graph::Branch>(&node)) {
      collect(branch->then_nodes, signature, host, units);
      collect(branch->else_nodes, signature, host, units);
    } else if (is_kernel(node)) {
      KernelUnit& unit = units.emplace_back(KernelUnit{std::get_if<graph::Stage>(&node), opaque, signature});
      std::erase_if(unit.shell.parameters, [](const Parameter& each) { return std::holds_alternative<Memory>(each); });
      unit.shell.body = host;
      for (const Memory& memory : footprint({unit.baseline()}).all) {
        if (memory->scope == Scope::Global || memory->scope == Scope::Texture)
          unit.shell.parameters.emplace_back(memory);
      }
    } else if (const auto* alloc = opaque->stmt->as<Alloc>();
               alloc != nullptr ? alloc->memory->scope == Scope::Constant : opaque->stmt->as<Let>() != nullptr) {
      host.push_back(opaque->stmt);
    }
  }
}

}  // namespace

Stmt KernelUnit::baseline() const { return stage != nullptr ? graph::plain_kernel(*stage) : opaque->stmt; }

Function KernelUnit::around(Stmt kernel) const {
  Function function = shell;
  function.body.push_back(std::move(kernel));
  return function;
}

std::string KernelUnit::key() const {
  return stage != nullptr ? runtime::content_hash(graph::canonical_text(*stage)) : record_key(around(opaque->stmt));
}

std::vector<KernelUnit> kernels_of(const graph::Graph& graph) {
  std::vector<KernelUnit> units;
  collect(graph.nodes, graph.signature, {}, units);
  return units;
}

Function assemble(graph::Graph graph, const std::function<Stmt(size_t)>& kernel) {
  size_t position = 0;
  graph::for_each_leaf(graph.nodes, [&](graph::Node& node) {
    if (is_kernel(node)) node = graph::Opaque{kernel(position++)};
  });
  return graph::to_function(graph, nullptr);
}

}  // namespace tir2cl::tune
