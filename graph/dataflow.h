#pragma once

#include <array>
#include <map>
#include <optional>
#include <unordered_map>

#include "graph/graph.h"
#include "graph/symbolic/translate.h"
#include "ir/walk.h"

namespace tir2cl::graph {

/// A change to a graph: what takes the place of some of its leaves, which are numbered as in `Dataflow`.
using Edit = std::map<size_t, Nodes>;

Graph apply(Graph graph, Edit edit);

/// Which leaves of a graph write and read each tensor, so that a rewrite need look only at the stages that it changes.
/// The leaves are the stages and the opaque statements, numbered in order, those in branches included.
/// The graph must stay as it is while this object is used. Any number of threads may use it at once.
class Dataflow {
 public:
  struct Uses {
    /// For a temporary, the leaf that allocates it.
    std::optional<size_t> allocation;
    /// In order. A leaf may be in both.
    std::vector<size_t> writers, readers;
  };

  explicit Dataflow(const Graph& graph);

  size_t size() const { return leaves_.size(); }
  /// Null if the leaf is an opaque statement.
  const Stage* stage(size_t leaf) const { return std::get_if<Stage>(leaves_[leaf].node); }
  const ir::Footprint& footprint(size_t leaf) const { return leaves_[leaf].used; }
  /// Whether the two leaves stand in the same branch of the host, so that either both run or neither does.
  bool run_together(size_t first, size_t second) const { return leaves_[first].block == leaves_[second].block; }
  const symbolic::Host& host() const { return host_; }

  /// The buffers and textures that the function allocates, in order.
  const std::vector<ir::Memory>& temporaries() const { return temporaries_; }
  const Uses& uses(const ir::Memory& tensor) const;
  /// False for a tensor that an edit would bring into the graph.
  bool is_parameter(const ir::Memory& tensor) const { return uses_.contains(tensor) && !uses(tensor).allocation; }
  /// Whether this is a temporary that only stages touch, and only at its own type, so that a rewrite may replace it.
  bool is_replaceable(const ir::Memory& tensor) const;
  /// Whether any leaf from `first` to just before `end` writes the tensor.
  bool is_written_within(const ir::Memory& tensor, size_t first, size_t end) const;

  /// Whether the tensor is the same in every call: a constant parameter, a table, or what a set-up stage writes.
  bool is_constant(const ir::Memory& tensor) const;
  /// Whether the leaf is a stage that makes temporaries from constants alone. The plan runs such a stage only once.
  bool is_set_up(size_t leaf) const { return leaves_[leaf].is_set_up; }
  /// The stages of `nodes`, which an edit would put into the graph, that would run in every call.
  std::vector<Stage> stages_of_a_call(const Nodes& nodes) const;

 private:
  struct Leaf {
    const Node* node;
    size_t block;
    ir::Footprint used;
    bool is_set_up = false;
  };

  void add(const Nodes& nodes);
  /// `made` holds the temporaries, besides those of the graph, that earlier set-up stages write.
  bool needs_only_constants(const Stage& stage, const ir::Footprint& used,
                            const std::unordered_set<ir::Memory>& made) const;

  symbolic::Host host_;
  std::vector<Leaf> leaves_;
  size_t blocks_ = 0;
  std::vector<ir::Memory> temporaries_;
  std::unordered_map<ir::Memory, Uses> uses_;
  std::unordered_set<ir::Memory> pinned_, made_once_;
};

/// The node that allocates a temporary.
Node allocation_of(const ir::Memory& temporary);

/// A new buffer.
ir::Memory make_temporary(std::string name, ir::Type type, ir::Exprs shape, ir::Location location);

inline constexpr int kTexelLanes = 4;

/// A new texture with the name and the type of a buffer. It is null unless that type is one of floats, and its width
/// and height are constants within `max_image`.
ir::Memory make_texture(ir::MemoryNode buffer, const ir::Expr& width, const ir::Expr& height,
                        const std::array<int64_t, 3>& max_image);

/// The stage in normal form, which may take several stages. Gives nothing if the stage cannot be analysed.
std::optional<Nodes> normalized(const Stage& stage, const Dataflow& flow);

}  // namespace tir2cl::graph
