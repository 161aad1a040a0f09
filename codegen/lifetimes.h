#pragma once

#include <cstddef>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/stmt.h"

/// When a function's launches run, and for how long its temporaries hold values.
namespace tir2cl::codegen {

/// Whether the function came from a Relax function.
bool is_model(const ir::Function& function);

bool has_constants(const ir::Function& function);

/// The work on constants alone, which is done once and not in every call.
struct SetUp {
  /// Each reads only constant parameters, tables and `results`, and is the only launch that writes its own results.
  std::unordered_set<ir::Stmt> launches;
  /// All are temporaries.
  std::unordered_set<ir::Memory> results;
};

/// Empty for a function without constant parameters.
SetUp find_set_up(const ir::Function& function);

/// The first and the last launch that need a temporary, counted in the order of the text. A loop counts as one launch.
struct Lifetime {
  ir::Memory memory;
  size_t first = 0;
  size_t last = 0;
};

/// Of the temporaries that a call uses, apart from the set-up's results, in order of first use.
std::vector<Lifetime> find_lifetimes(const ir::Function& function, const SetUp& set_up);

}  // namespace tir2cl::codegen
