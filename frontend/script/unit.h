#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <optional>
#include <unordered_set>

#include "frontend/syntax/parser.h"
#include "frontend/text/finder.h"
#include "ir/stmt.h"

namespace tir2cl::frontend {

/// One parsed function, and what must be known of it before its statements are read.
struct Unit {
  FunctionText source;
  Arena arena;
  /// Nothing after a syntax error.
  std::optional<Statement> def;
  ir::Diagnostics diagnostics;

  /// Its global symbol, or else the name after `def`.
  std::string name;
  /// Its import or its spellings are those of TVM 0.24 or later, and those of an earlier release. It may show neither.
  bool is_tirx = false;
  bool is_tir = false;
  /// Printed by TVM 0.11.
  bool is_legacy = false;
  /// One kernel, split from its host function.
  bool is_kernel = false;
  /// A host function after MakePackedAPI.
  bool is_packed = false;
  bool has_threads = false;
  /// TensorIR that has blocks and binds no threads.
  bool is_unscheduled = false;
  /// The order of the extents that follow a kernel's arguments in a packed call.
  std::vector<std::string> launch_tags;
  /// Whether its texture calls are those of image arrays. Nothing if it has none.
  std::optional<bool> uses_image_arrays;
  /// The names of what its statements call, other than the dialect.
  std::vector<std::string> callees;
  /// The positions of the parameters that `tir2cl.constants` lists.
  std::unordered_set<std::string_view> constants;
  /// Definitions of names that are assigned to later, and so need a memory.
  std::unordered_set<const Statement*> variables;

  /// Another function calls it.
  bool is_called = false;
  /// For an entry point, or a TIR function that a model calls, if it has no errors.
  std::optional<ir::Function> result;
};

/// Parses `unit.source`, and fills in the rest.
void read_unit(Unit& unit);

/// Whether a statement of the host is a nest of TensorIR blocks that binds no thread. TVM leaves such nests beside the
/// kernels that it writes by hand, as for a scatter or a sort.
bool is_unscheduled_nest(const Unit& unit, const Statement& statement);

/// All of the input.
struct Script {
  Outline outline;
  std::deque<Unit> units;
  /// By module, and by both the symbol and the name after `def`.
  std::map<std::pair<size_t, std::string>, Unit*> index;
  /// The text that calls between TIR functions have inlined so far.
  mutable std::atomic<size_t> inlined_bytes = 0;

  Unit* find(const Unit& caller, std::string_view name) const {
    const auto found = index.find({caller.source.module, std::string(name)});
    return found != index.end() ? found->second : nullptr;
  }
};

/// Whether the statements hold a barrier, an all-reduce or a `T.launch_thread`, which only a kernel can.
bool is_lowered(const std::vector<Statement>& body);

}  // namespace tir2cl::frontend
