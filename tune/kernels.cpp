#include "tune/kernels.h"

#include "graph/dataflow.h"
#include "graph/plain.h"
#include "graph/print.h"
#include "graph/walk.h"
#include "ir/layer.h"
#include "runtime/hash.h"
#include "tune/records.h"

namespace tir2cl::tune {
namespace {

using namespace ir;

bool is_kernel(const graph::Node& node) {
  const auto* opaque = std::get_if<graph::Opaque>(&node);
  return opaque != nullptr ? opaque->stmt->as<Kernel>() != nullptr : std::holds_alternative<graph::Stage>(node);
}

/// Gives the unit's shell the tensors of its kernel as parameters, and declares the tables that the kernel reads.
KernelUnit with_tensors(KernelUnit unit) {
  const Block kernel{unit.baseline()};
  std::unordered_set<Memory> declared;
  visit(kernel, [&](const Stmt& stmt) {
    if (const auto* alloc = stmt->as<Alloc>()) declared.insert(alloc->memory);
  });
  std::erase_if(unit.shell.parameters, [](const Parameter& each) { return std::holds_alternative<Memory>(each); });
  for (const Memory& memory : footprint(kernel).all) {
    if (memory->scope == Scope::Global || memory->scope == Scope::Texture) unit.shell.parameters.emplace_back(memory);
    if (memory->scope == Scope::Constant && !declared.contains(memory))
      unit.shell.body.push_back(make_stmt(Alloc{memory}, memory->location));
  }
  return unit;
}

/// The body of `host` holds the lets that are in scope.
void collect(const graph::Nodes& nodes, Function host, std::vector<KernelUnit>& units) {
  for (const graph::Node& node : nodes) {
    const auto* opaque = std::get_if<graph::Opaque>(&node);
    if (const auto* branch = std::get_if<graph::Branch>(&node)) {
      collect(branch->then_nodes, host, units);
      collect(branch->else_nodes, host, units);
    } else if (is_kernel(node)) {
      units.push_back(with_tensors({std::get_if<graph::Stage>(&node), opaque, host}));
    } else if (opaque->stmt->as<Let>() != nullptr) {
      host.body.push_back(opaque->stmt);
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

KernelUnit unit_of(const graph::Stage& stage, Function host) {
  return with_tensors({&stage, nullptr, std::move(host)});
}

std::vector<KernelUnit> kernels_of(const graph::Graph& graph) {
  std::vector<KernelUnit> units;
  collect(graph.nodes, graph.signature, units);
  const graph::Dataflow flow(graph);
  for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
    if (flow.is_set_up(leaf)) std::ranges::find(units, flow.stage(leaf), &KernelUnit::stage)->is_set_up = true;
  }
  return units;
}

Function assemble(graph::Graph graph, const std::function<Stmt(size_t)>& kernel) {
  size_t position = 0;
  graph::for_each_leaf(graph.nodes, [&](graph::Node& node) {
    if (!is_kernel(node)) return;
    const KernelUnit unit{std::get_if<graph::Stage>(&node), std::get_if<graph::Opaque>(&node)};
    node = graph::Opaque{with_layer(kernel(position++), unit.layer())};
  });
  return graph::to_function(graph, nullptr);
}

}  // namespace tir2cl::tune
