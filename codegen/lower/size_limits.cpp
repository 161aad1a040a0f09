// Has the host assert an upper bound on each 64-bit symbolic size, from which later passes narrow indices to 32 bits.
// TVM gives sizes 64 bits, and a GPU takes several instructions for each operation on those. The bounds follow from the
// shapes of the parameters, since no tensor may be larger than 4 GiB.
//
// Before:
//   B = T.match_buffer(b, (n * T.int64(12), n), "float32")
//   with T.launch_thread(...
// After:
//   B = T.match_buffer(b, (n * T.int64(12), n), "float32")
//   assert n <= T.int64(9459), "`b` is too large: `n` may be at most 9459"
//   with T.launch_thread(...

#include <fmt/core.h>

#include <cmath>

#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "runtime/tensor.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// This leaves room below 2^31 for the indices of a last tile that hangs over the edge.
constexpr int64_t kMaxElements = (int64_t{1} << 31) - (1 << 24);

/// Appends the operands of nested products.
void add_factors(const Expr& product, Exprs& factors) {
  if (product->op != Op::Mul) return factors.push_back(product);
  for (const Expr& operand : product->args) add_factors(operand, factors);
}

/// The most that `size` can be if the tensor is not empty. Nothing unless it is a factor of an extent.
std::optional<int64_t> limit_from(const MemoryNode& tensor, const Var& size) {
  int64_t room = std::min(kMaxElements, static_cast<int64_t>(runtime::kMaxTensorBytes) / tensor.type.bytes());
  int power = 0;
  Exprs factors;
  for (const Expr& extent : tensor.shape) add_factors(extent, factors);
  for (const Expr& factor : factors) {
    if (factor->var == size) ++power;
    room /= std::max<int64_t>(as_int(factor).value_or(1), 1);
  }
  if (power == 0) return std::nullopt;
  return power == 1 ? room : static_cast<int64_t>(std::pow(static_cast<double>(room) + 0.5, 1.0 / power));
}

}  // namespace

Function limit_sizes(Function function) {
  std::vector<Var> sizes = function.sizes;
  for (const Parameter& parameter : function.parameters) {
    if (const auto* scalar = std::get_if<Var>(&parameter)) sizes.push_back(*scalar);
  }
  Block assertions;
  for (const Var& size : sizes) {
    if (size->type != kInt64) continue;
    int64_t least = INT64_MAX;
    Memory largest;
    for (const Parameter& parameter : function.parameters) {
      const auto* tensor = std::get_if<Memory>(&parameter);
      const int64_t limit = tensor != nullptr ? limit_from(**tensor, size).value_or(least) : least;
      if (limit < least) largest = *tensor;
      least = std::min(least, limit);
    }
    if (!largest) continue;
    const Expr condition = binary(Op::LessEqual, ref(size), least);
    const std::string message =
        fmt::format("`{}` is too large: `{}` may be at most {}", largest->name, size->name, least);
    // Text that was lowered before has the assertion already.
    std::erase_if(function.body, [&](const Stmt& stmt) {
      return stmt->as<Assert>() != nullptr && equal(stmt->as<Assert>()->condition, condition);
    });
    assertions.push_back(make_stmt(Assert{condition, message}, function.location));
  }
  function.body.insert(function.body.begin(), assertions.begin(), assertions.end());
  return function;
}

}  // namespace tir2cl::codegen
