#include "graph/dataflow.h"

#include <algorithm>

#include "graph/symbolic/stages.h"
#include "graph/walk.h"

namespace tir2cl::graph {
namespace {

ir::Footprint footprint_of(const Opaque& opaque) {
  ir::Footprint used = ir::footprint({opaque.stmt});
  // A kernel that was a function of its own needs its arguments to exist, even those that it does not use.
  ir::visit({opaque.stmt}, [&](const ir::Stmt& stmt) {
    if (stmt->as<ir::Kernel>() == nullptr) return;
    for (const ir::Parameter& argument : stmt->as<ir::Kernel>()->arguments) {
      if (const auto* memory = std::get_if<ir::Memory>(&argument)) used.read.insert(*memory);
    }
  });
  return used;
}

Nodes edited(Nodes nodes, Edit& edit, size_t& leaf) {
  Nodes result;
  for (Node& node : nodes) {
    if (auto* branch = std::get_if<Branch>(&node)) {
      branch->then_nodes = edited(std::move(branch->then_nodes), edit, leaf);
      branch->else_nodes = edited(std::move(branch->else_nodes), edit, leaf);
    } else if (const auto change = edit.find(leaf++); change != edit.end()) {
      std::ranges::move(change->second, std::back_inserter(result));
      continue;
    }
    result.push_back(std::move(node));
  }
  return result;
}

}  // namespace

Graph apply(Graph graph, Edit edit) {
  size_t leaf = 0;
  graph.nodes = edited(std::move(graph.nodes), edit, leaf);
  return graph;
}

Dataflow::Dataflow(const Graph& graph) : host_(graph.signature) {
  add(graph.nodes);
  for (size_t i = 0; i < size(); ++i) {
    const ir::Footprint& used = footprint(i);
    const auto is_own = [&](const ir::Memory& tensor) {
      return uses(tensor).allocation && uses(tensor).writers.size() == 1;
    };
    leaves_[i].is_set_up = stage(i) != nullptr && leaves_[i].block == 0 && std::ranges::all_of(used.written, is_own) &&
                           needs_only_constants(*stage(i), used, {});
    if (is_set_up(i)) made_once_.insert(used.written.begin(), used.written.end());
  }
}

void Dataflow::add(const Nodes& nodes) {
  const size_t block = blocks_++;
  for (const Node& node : nodes) {
    if (const auto* branch = std::get_if<Branch>(&node)) {
      add(branch->then_nodes);
      add(branch->else_nodes);
      continue;
    }
    const size_t leaf = size();
    const auto* opaque = std::get_if<Opaque>(&node);
    leaves_.push_back(
        {&node, block, opaque != nullptr ? footprint_of(*opaque) : graph::footprint(std::get<Stage>(node))});
    const ir::Footprint& used = footprint(leaf);
    for (const ir::Memory& tensor : used.read) uses_[tensor].readers.push_back(leaf);
    for (const ir::Memory& tensor : used.written) uses_[tensor].writers.push_back(leaf);
    if (opaque == nullptr) {
      for_each_access(*stage(leaf), [&](const ir::Memory& tensor, const ir::Exprs&, ir::Type type) {
        if (type != tensor->type) pinned_.insert(tensor);
      });
      continue;
    }
    host_.learn(opaque->stmt);
    pinned_.insert(used.read.begin(), used.read.end());
    pinned_.insert(used.written.begin(), used.written.end());
    const auto* alloc = opaque->stmt->as<ir::Alloc>();
    if (alloc != nullptr && (alloc->memory->scope == ir::Scope::Global || alloc->memory->scope == ir::Scope::Texture)) {
      uses_[alloc->memory].allocation = leaf;
      temporaries_.push_back(alloc->memory);
    }
  }
}

const Dataflow::Uses& Dataflow::uses(const ir::Memory& tensor) const {
  static const Uses none;
  const auto found = uses_.find(tensor);
  return found != uses_.end() ? found->second : none;
}

bool Dataflow::is_replaceable(const ir::Memory& tensor) const {
  return uses(tensor).allocation && !pinned_.contains(tensor);
}

bool Dataflow::is_written_within(const ir::Memory& tensor, size_t first, size_t end) const {
  return std::ranges::any_of(uses(tensor).writers, [&](size_t writer) { return first <= writer && writer < end; });
}

bool Dataflow::is_constant(const ir::Memory& tensor) const {
  return tensor->scope == ir::Scope::Constant || made_once_.contains(tensor) ||
         (tensor->is_constant && uses(tensor).writers.empty());
}

bool Dataflow::needs_only_constants(const Stage& stage, const ir::Footprint& used,
                                    const std::unordered_set<ir::Memory>& made) const {
  // A function without constant parameters has no set-up, so tables alone do not count.
  const auto is_table = [](const ir::Memory& tensor) { return tensor->scope == ir::Scope::Constant; };
  return !std::ranges::all_of(used.read, is_table) && std::ranges::all_of(used.read, [&](const ir::Memory& tensor) {
    return is_constant(tensor) || made.contains(tensor);
  }) && free_variables(stage).empty();
}

std::vector<Stage> Dataflow::stages_of_a_call(const Nodes& nodes) const {
  std::vector<Stage> stages;
  std::unordered_set<ir::Memory> made;
  for_each_stage(nodes, [&](const Stage& stage) {
    const ir::Footprint used = graph::footprint(stage);
    const auto is_callers = [&](const ir::Memory& tensor) { return is_parameter(tensor); };
    if (std::ranges::none_of(used.written, is_callers) && needs_only_constants(stage, used, made)) {
      made.insert(used.written.begin(), used.written.end());
    } else {
      stages.push_back(stage);
    }
  });
  return stages;
}

Node allocation_of(const ir::Memory& temporary) {
  return Opaque{ir::make_stmt(ir::Alloc{temporary}, temporary->location)};
}

ir::Memory make_temporary(std::string name, ir::Type type, ir::Exprs shape, ir::Location location) {
  return std::make_shared<const ir::MemoryNode>(
      ir::MemoryNode{.name = std::move(name), .type = type, .shape = std::move(shape), .location = location});
}

ir::Memory make_texture(ir::MemoryNode buffer, const ir::Expr& width, const ir::Expr& height,
                        const std::array<int64_t, 3>& max_image) {
  const int64_t columns = ir::as_int(width).value_or(0);
  const int64_t rows = ir::as_int(height).value_or(0);
  if (columns < 1 || columns > max_image[0] || rows < 1 || rows > max_image[1] ||
      (buffer.type != ir::kFloat32 && buffer.type != ir::kFloat16))
    return nullptr;
  buffer.scope = ir::Scope::Texture;
  buffer.texture_scope = "global.texture";
  buffer.image = {ir::int32(columns), ir::int32(rows), ir::int32(1), kTexelLanes};
  buffer.shape = {buffer.image.height, buffer.image.width, ir::int32(kTexelLanes)};
  return std::make_shared<const ir::MemoryNode>(std::move(buffer));
}

std::optional<Nodes> normalized(const Stage& stage, const Dataflow& flow) {
  const symbolic::Workspace workspace;
  try {
    symbolic::Translator translator(flow.host());
    return symbolic::rebuild(symbolic::to_definitions(stage, translator), stage, translator);
  } catch (const symbolic::Refusal&) {
    return std::nullopt;
  }
}

}  // namespace tir2cl::graph
