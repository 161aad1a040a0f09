#pragma once

#include <unordered_map>
#include <vector>

#include "verify/dataflow.h"

namespace tir2cl::verify {

/// How the exact test holds the parameters that two functions share.
struct Encoding {
  /// These keep their real values, since they decide what a fingerprint cannot: how often a loop runs, where a store
  /// goes, how large a memory is, or whether an assertion holds. Symbolic sizes always do.
  ParamSet concrete;
  /// For each parameter, the least of its `narrowest_views` in the two functions; 0 if it has none.
  std::vector<int> cell_bits;
};

Encoding choose_encoding(const ir::Function& first, const ir::Function& second);

/// For each memory that is also accessed in another type than its own, the width of the narrowest of its types.
/// Such a memory is held as *cells* of that width, with a fingerprint in each.
std::unordered_map<ir::Memory, int> narrowest_views(const ir::Function& function);

}  // namespace tir2cl::verify
