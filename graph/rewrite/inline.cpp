// Computes a temporary where it is read:
//
//   stage pad(i: 10):   pad[i] = if_then_else(i >= 1 and i < 9, A[i - 1], 0)
//   stage B(i: 8):      B[i] = sum(r: 3) of pad[i + r]
//     =>
//   stage B(i: 8):      B[i] = sum(r: 3) of if_then_else(i + r >= 1 and i + r < 9, A[i + r - 1], 0)
//
// Each read is matched with the producer's point that wrote the element. An element that has none gives zero, as one
// outside the temporary must, and one that was never written may.

#include "graph/rewrite/inline.h"

#include <algorithm>

#include "graph/symbolic/stages.h"
#include "graph/walk.h"

namespace tir2cl::graph {
namespace {

using namespace symbolic;

/// What a node reads and writes, its branches included.
ir::Footprint footprint(const Node& node) {
  if (const auto* stage = std::get_if<Stage>(&node)) return graph::footprint(*stage);
  ir::Footprint all;
  const auto add = [&](const ir::Footprint& part) {
    all.read.insert(part.read.begin(), part.read.end());
    all.written.insert(part.written.begin(), part.written.end());
  };
  for_each_stage({node}, [&](const Stage& stage) { add(graph::footprint(stage)); });
  for_each_opaque({node}, [&](const Opaque& opaque) {
    add(ir::footprint({opaque.stmt}));
    // A kernel that was a function of its own needs its arguments to exist, even those that it does not use.
    ir::visit({opaque.stmt}, [&](const ir::Stmt& stmt) {
      if (stmt->as<ir::Kernel>() == nullptr) return;
      for (const ir::Parameter& argument : stmt->as<ir::Kernel>()->arguments) {
        if (const auto* memory = std::get_if<ir::Memory>(&argument)) all.read.insert(*memory);
      }
    });
  });
  return all;
}

const ir::Alloc* as_alloc(const Node& node) {
  const auto* opaque = std::get_if<Opaque>(&node);
  return opaque != nullptr ? opaque->stmt->as<ir::Alloc>() : nullptr;
}

/// Translates a reader of the temporary, with the producer's values in the place of its loads.
class Inliner : public Translator {
 public:
  Inliner(const Host& host, const Stage& producer, const ir::Memory& temporary)
      : Translator(host), temporary_(temporary) {
    for (Definition& definition : to_definitions(producer, *this))
      (definition.tensor == temporary ? sources_ : others_).push_back(std::move(definition));
    for (const Definition& source : sources_) {
      auto inverse = source.inverse();
      if (!inverse || !inverse->is_injective()) throw Refusal{"the producer's indices cannot be inverted"};
      inverses_.push_back(std::move(*inverse));
    }
  }

  /// The stages that make the producer's other outputs.
  std::vector<Stage> remainder(const Stage& producer) { return rebuild(others_, producer); }

  std::vector<Stage> inline_into(const Stage& reader) { return rebuild(to_definitions(reader, *this), reader); }

 private:
  std::vector<Stage> rebuild(Definitions definitions, const Stage& old) {
    for (Definition& definition : definitions) definition = normalize(std::move(definition));
    return to_stages(definitions, old.location, *this);
  }

  Formula read(Formula load, const Context& context) override {
    if (load->origin->memory != temporary_) return load;
    const auto element = as_element(temporary_, load->args);
    if (!element) throw Refusal{"the place of a read depends on data"};
    Formula value = leaf(ir::constant(load->type, 0));
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (load->type != temporary_->type || sources_[i].value->type != load->type)
        throw Refusal{"the temporary has several types"};
      const Preimage point = inverses_[i].at(*element, context);
      // The producer's stores outside the temporary were dropped.
      const bool may_stray = !sources_[i].context().proves(is_inside(temporary_, load->type, sources_[i].indices));
      const Formula is_stored =
          may_stray ? all_of({point.condition, is_inside(temporary_, load->type, *element)}) : point.condition;
      if (!is_false(is_stored)) value = choose(is_stored, substitute(sources_[i].value, point.values), value);
    }
    return value;
  }

  const ir::Memory& temporary_;
  Definitions sources_, others_;
  std::vector<Inverse> inverses_;
};

/// Inlines within the list of nodes that allocates the temporary. Throws Refusal where it cannot.
Nodes inline_in(const Nodes& nodes, const ir::Memory& temporary, Host& host) {
  Nodes result;
  const Stage* producer = nullptr;
  std::optional<Inliner> inliner;
  std::unordered_set<ir::Memory> inputs;
  bool has_stale_inputs = false;
  for (const Node& node : nodes) {
    if (const ir::Alloc* alloc = as_alloc(node); alloc != nullptr && alloc->memory == temporary) continue;
    if (const auto* opaque = std::get_if<Opaque>(&node)) host.learn(opaque->stmt);
    const ir::Footprint used = footprint(node);
    const bool reads = used.read.contains(temporary);
    const bool writes = used.written.contains(temporary);
    const auto* stage = std::get_if<Stage>(&node);
    if ((reads || writes) && (stage == nullptr || writes == (producer != nullptr) || (reads && writes)))
      throw Refusal{"the temporary is not written by one stage and then read by others"};
    if (writes) {
      producer = stage;
      inputs = used.read;
      inliner.emplace(host, *producer, temporary);
    }
    if (reads && has_stale_inputs) throw Refusal{"an input of the producer changes before the temporary is read"};
    if (inliner && (reads || writes)) {
      // A reader that itself writes an input is checked as any stage that reads what it writes.
      std::ranges::move(writes ? inliner->remainder(*stage) : inliner->inline_into(*stage), std::back_inserter(result));
    } else {
      result.push_back(node);
    }
    has_stale_inputs |=
        std::ranges::any_of(used.written, [&](const ir::Memory& memory) { return inputs.contains(memory); });
  }
  if (producer == nullptr) throw Refusal{"nothing writes the temporary"};
  return result;
}

/// Finds the list that allocates the temporary, and inlines there. Says whether it found one.
bool find_and_inline(Nodes& nodes, const ir::Memory& temporary, Host& host) {
  for (Node& node : nodes) {
    if (const ir::Alloc* alloc = as_alloc(node); alloc != nullptr && alloc->memory == temporary) {
      nodes = inline_in(nodes, temporary, host);
      return true;
    }
    if (const auto* opaque = std::get_if<Opaque>(&node)) host.learn(opaque->stmt);
    auto* branch = std::get_if<Branch>(&node);
    if (branch != nullptr &&
        (find_and_inline(branch->then_nodes, temporary, host) || find_and_inline(branch->else_nodes, temporary, host)))
      return true;
  }
  return false;
}

}  // namespace

std::vector<ir::Memory> temporaries(const Graph& graph) {
  std::vector<ir::Memory> found;
  for_each_opaque(graph.nodes, [&](const Opaque& opaque) {
    const auto* alloc = opaque.stmt->as<ir::Alloc>();
    if (alloc != nullptr && (alloc->memory->scope == ir::Scope::Global || alloc->memory->scope == ir::Scope::Texture))
      found.push_back(alloc->memory);
  });
  return found;
}

std::optional<Graph> inline_producer(const Graph& graph, const ir::Memory& temporary) {
  const Workspace workspace;
  Graph result = graph;
  Host host(graph.signature);
  try {
    return find_and_inline(result.nodes, temporary, host) ? std::optional(std::move(result)) : std::nullopt;
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

}  // namespace tir2cl::graph
