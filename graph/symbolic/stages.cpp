#include "graph/symbolic/stages.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/symbolic/reductions.h"
#include "graph/symbolic/siblings.h"
#include "graph/symbolic/stage_writer.h"
#include "graph/walk.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Op;

Atoms bind_axes(const std::vector<Axis>& axes, Translator& translator) {
  Atoms counters;
  for (const auto& [var, extent] : axes) {
    const auto count = translator.to_index(extent, {});
    if (!count) throw Refusal{"an extent is not index arithmetic"};
    translator.bind(var, number(Index::of(counters.emplace_back(make_counter(*count))), var->type));
  }
  return counters;
}

void bind_results(const Reduction& reduction, const Context& outer, Translator& translator) {
  const Atoms counters = bind_axes(reduction.axes, translator);
  const Context context = outer.inside(counters);
  const Formula condition = translator.translate(reduction.condition, 0, context);
  Formulas terms;
  for (const ir::Expr& term : reduction.terms)
    terms.push_back(translator.translate(term, 0, context.assuming(condition)));
  const Formulas results =
      reduction_results(std::make_shared<const Reducer>(reduction.reducer), counters, condition, terms);
  for (size_t i = 0; i < results.size(); ++i) translator.bind(reduction.results[i], results[i]);
}

/// Checks that a load in `reader`, which is one of `own`, gets from the stages what it would get before all of them.
void require_unchanged(const Formula& load, const Definition& reader, const Definitions& own, const Definitions& all) {
  const ir::Memory& tensor = load->origin->memory;
  const auto element = as_indices(load->args);
  const auto is_own_element = [&](const Definition& writer) {
    return writer.tensor == tensor && writer.value->type == load->type && writer.indices == element;
  };
  // Another definition may store to the same index only at points where this one does not.
  const auto same = std::ranges::find_if(own, is_own_element);
  if (same != own.end() && reader.context().proves(same->guard)) return;
  for (const Definition& writer : all) {
    if (writer.tensor != tensor) continue;
    const bool is_comparable = element && element->size() == writer.indices.size() && writer.value->type == load->type;
    const auto inverse = is_comparable ? writer.inverse() : std::nullopt;
    if (!inverse || !element || !is_false(inverse->at(*element, reader.context()).condition))
      throw Refusal{fmt::format("it reads elements of `{}` that it replaces elsewhere", tensor->name)};
  }
}

void check_reads(const Definitions& own, const Definitions& all) {
  const auto is_written = [&](const Formula& part) {
    return part->is(Op::Load) && std::ranges::count(all, part->origin->memory, &Definition::tensor) > 0;
  };
  const auto forbid = [&](const Formula& part) {
    if (is_written(part)) {
      throw Refusal{
          fmt::format("it writes `{}`, and reads it in a reduction or a condition", part->origin->memory->name)};
    }
  };
  for (const Definition& reader : own) {
    visit(reader.guard, forbid);
    visit(reader.value, [&](const Formula& part) {
      if (part->kind == FormulaNode::Reduce) visit(part, forbid);
      if (is_written(part)) require_unchanged(part, reader, own, all);
    });
  }
}

}  // namespace

Definitions to_definitions(const Stage& stage, Translator& translator) {
  const Atoms counters = bind_axes(stage.axes, translator);
  const Context context = Context().inside(counters);
  for (const Reduction& reduction : stage.reductions) bind_results(reduction, context, translator);
  Definitions definitions;
  for (const Output& output : stage.outputs) {
    const Formula guard = translator.translate(output.condition, 0, context);
    const Context guarded = context.assuming(guard);
    const auto indices =
        translator.as_element(output.tensor, translator.translate_indices(output.tensor, output.indices, 0, guarded));
    if (!indices) throw Refusal{"it stores to places that depend on data"};
    definitions.push_back({output.tensor, counters, guard, *indices, translator.translate(output.value, 0, guarded)});
  }
  return definitions;
}

std::vector<Stage> to_stages(const Definitions& definitions, ir::Location location, Translator& translator) {
  const auto lanes_of = [](const Definition& definition) {
    return definition.tensor->scope == ir::Scope::Texture ? definition.tensor->image.lanes : 0;
  };
  std::vector<Definitions> groups;
  for (const Definition& definition : definitions) {
    if (is_false(definition.guard)) continue;
    const bool has_joined = std::ranges::any_of(groups, [&](Definitions& group) {
      auto moved = lanes_of(group[0]) == lanes_of(definition) ? over(group[0].counters, definition) : std::nullopt;
      if (moved) group.push_back(std::move(*moved));
      return moved.has_value();
    });
    if (!has_joined) groups.push_back({definition});
  }
  std::vector<Stage> stages;
  for (const Definitions& group : groups) {
    check_reads(group, definitions);
    stages.push_back(join_siblings(write_stage(group, translator)));
    stages.back().location = location;
  }
  return stages;
}

Nodes rebuild(Definitions definitions, const Stage& old, Translator& translator) {
  for (Definition& definition : definitions) definition = normalize(std::move(definition));
  Nodes nodes;
  for (Stage& stage : to_stages(definitions, old.location, translator)) {
    stage.layer = old.layer;
    nodes.emplace_back(std::move(stage));
  }
  return nodes;
}

}  // namespace tir2cl::graph::symbolic
