#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ir/analysis/facts.h"

namespace tir2cl::codegen {

/// Which work-item writes which element in one store to shared memory, found by trying every value of the variables.
/// A cooperative fetch often has an index such as `(k * 3 + t) // 8 * 16 + (k * 3 + t) % 8`, of which ranges cannot
/// show that no two work-items write one element.
class WrittenElements {
 public:
  using Ranges = std::vector<std::pair<ir::Var, ir::Interval>>;

  /// Null if the variables have too many values. `items` are the `threadIdx` variables.
  static std::shared_ptr<WrittenElements> of(const ir::Expr& index, const Ranges& items, const ir::Exprs& guards,
                                             const ir::Facts& facts);

  /// Whether an element may be written here by one work-item, and in `other` by another.
  bool may_clash_with(WrittenElements& other);

 private:
  struct Write {
    int64_t element = 0;
    /// The work-item, or kSeveral.
    int64_t writer = 0;
  };
  static constexpr int64_t kSeveral = -1;

  /// Fills `writes_`, which is left until a first question since most stores get none.
  void enumerate();

  ir::Expr first_;
  int lanes_ = 1;
  ir::Exprs guards_;
  /// The `threadIdx` variables come first.
  Ranges variables_;
  size_t axes_ = 0;
  bool is_enumerated_ = false;
  /// Sorted, with one entry for each element. Nothing if the index cannot be evaluated.
  std::optional<std::vector<Write>> writes_;
};

}  // namespace tir2cl::codegen
