#pragma once

#include <unordered_set>

#include "ir/analysis/simplify.h"

namespace tir2cl::codegen {

/// Which values may differ between the work-items of one group.
class Uniformity {
 public:
  explicit Uniformity(const ir::Kernel& kernel);

  bool varies(const ir::Expr& expr) const;

  /// Whether the work-items of a group may part ways at this If, For or While, or leave that loop at different times.
  /// `facts` may show that a condition does not depend on the work-item after all.
  bool diverges(const ir::Stmt& stmt, ir::Simplifier* facts = nullptr) const;

  /// Whether a Jump of that kind stands in `block` under a condition that differs.
  bool leaves_early(const ir::Block& block, bool returns, bool is_divergent = false) const;

 private:
  void spread(const ir::Block& block, bool is_divergent);

  std::vector<ir::Var> items_;
  /// Variables, and local memories.
  std::unordered_set<ir::Parameter> varying_;
};

}  // namespace tir2cl::codegen
