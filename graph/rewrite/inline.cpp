// Inlines the stage that produces a temporary into the stages that read it.
//
// Before:
//   stage P(i: 10):
//     P[i] = T.if_then_else(i >= 1 and i < 9, A[i - 1], T.float32(0.0))
//   stage B(i: 8):
//     total = sum(ri: 3) of P[i + ri]
// After:
//   stage B(i: 8):
//     total = sum(ri: 3) of A[i + ri - 1] where i + ri >= 1 and i + ri < 9
//
// Each read is matched with the point of the producer that wrote the element. A read with no such point gives zero.
// That is required outside the temporary, and allowed for an element that was never written.

#include "graph/rewrite/inline.h"

#include <algorithm>

#include "graph/rewrite/unroll.h"
#include "graph/symbolic/stages.h"
#include "graph/walk.h"

namespace tir2cl::graph {
namespace {

using namespace symbolic;

/// Translates a reader of the temporary, with the producer's values in the place of its loads.
class Inliner : public Translator {
 public:
  Inliner(const Host& host, const Stage& producer, const ir::Memory& temporary)
      : Translator(host), temporary_(temporary) {
    for (Definition& definition : to_definitions(producer, *this)) {
      Definitions& destination = definition.tensor == temporary ? sources_ : others_;
      destination.push_back(std::move(definition));
    }
    for (const Definition& source : sources_) {
      auto inverse = source.inverse();
      if (!inverse || !inverse->is_injective()) throw Refusal{"the producer's indices cannot be inverted"};
      inverses_.push_back(std::move(*inverse));
    }
  }

  /// The stages that make the producer's other outputs.
  Nodes remainder(const Stage& producer) { return rebuild(others_, producer, *this); }

  Nodes inline_into(const Stage& reader) { return rebuild(to_definitions(reader, *this), reader, *this); }

 private:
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

/// Whether one stage writes the temporary, and each reader is a later stage that could read the producer's inputs.
bool can_inline(const Dataflow& flow, const ir::Memory& temporary) {
  const auto& [allocation, writers, readers] = flow.uses(temporary);
  if (!allocation || writers.size() != 1 || flow.stage(writers[0]) == nullptr) return false;
  const size_t producer = writers[0];
  return std::ranges::all_of(readers, [&](size_t reader) {
    // A reader that itself writes an input is checked as any stage that reads what it writes.
    const auto is_stale = [&](const ir::Memory& input) { return flow.is_written_within(input, producer, reader); };
    return reader > producer && flow.stage(reader) != nullptr && flow.run_together(producer, reader) &&
           std::ranges::none_of(flow.footprint(producer).read, is_stale);
  });
}

}  // namespace

std::vector<ir::Memory> temporaries(const Graph& graph) { return Dataflow(graph).temporaries(); }

std::optional<Edit> inline_producer(const Dataflow& flow, const ir::Memory& temporary, bool unrolls) {
  if (!can_inline(flow, temporary)) return std::nullopt;
  const auto& [allocation, writers, readers] = flow.uses(temporary);
  const Stage& original = *flow.stage(writers[0]);
  const std::optional<Stage> producer = unrolls ? unroll_reductions(original) : original;
  if (!producer) return std::nullopt;
  const Workspace workspace;
  try {
    Inliner inliner(flow.host(), *producer, temporary);
    Edit edit{{*allocation, {}}, {writers[0], inliner.remainder(original)}};
    for (const size_t reader : readers) edit[reader] = inliner.inline_into(*flow.stage(reader));
    return edit;
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

std::optional<Graph> inline_producer(const Graph& graph, const ir::Memory& temporary) {
  std::optional<Edit> edit = inline_producer(Dataflow(graph), temporary);
  return edit ? std::optional(graph::apply(graph, std::move(*edit))) : std::nullopt;
}

}  // namespace tir2cl::graph
