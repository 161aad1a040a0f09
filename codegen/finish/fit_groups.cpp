// Cuts up the work-groups that an Adreno would refuse. A compute unit has one register file for a whole group, so a
// kernel with many registers is allowed only a small group. Each work-item here reads 30 vectors at once.
//
// Before:
//   with T.launch_thread("threadIdx.x", 512) as t:
//       ...
//       for k in range(30):
//           B[t * 4:t * 4 + 4] = ...
// After:
//   with T.launch_thread("blockIdx.x", 2) as blockIdx_x:
//       threadIdx_x = T.launch_thread("threadIdx.x", 256)
//       ...
//       for k in range(30):
//           B[blockIdx_x * 1024 + threadIdx_x * 4:blockIdx_x * 1024 + threadIdx_x * 4 + 4] = ...
//
// The driver's compiler unrolls short loops and issues their reads as early as it can. So the pass estimates the
// registers as the private arrays, plus all that the longest stretch of straight-line code reads.

#include <fmt/core.h>

#include <algorithm>

#include "codegen/finish/passes.h"
#include "codegen/launch.h"
#include "codegen/optimize/passes.h"
#include "codegen/optimize/regroup.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// An Adreno allows this group whatever a kernel's registers.
constexpr int64_t kAlwaysAllowed = 256;
constexpr int64_t kRegisterBytes = 16;
/// Each 128 work-items of a group take their registers out of this many.
constexpr int64_t kRegisterFile = 96;
constexpr int64_t kWave = 128;
/// A kernel never gets more; it spills instead.
constexpr int64_t kMaxRegisters = 48;
/// For coordinates, addresses and counters.
constexpr int64_t kOtherRegisters = 4;
/// Mesa unrolls an innermost loop up to about these sizes.
constexpr int64_t kMaxDriverTrips = 32;
constexpr int64_t kMaxDriverOperations = 900;
/// With its address.
constexpr int64_t kOperationsPerRead = 4;

/// A stretch of code without loops.
struct Stretch {
  int64_t bytes_read = 0;
  int64_t operations = 0;
  bool has_loop = false;
};

class Estimator {
 public:
  int64_t most_bytes_read = 0;

  Stretch measure(const Block& block) {
    Stretch stretch;
    std::unordered_set<Expr, ExprHash, ExprEqual> reads;
    for (const Stmt& stmt : block) {
      for_each_expr(stmt, [&](const Expr& expr) { visit(expr, [&](const Expr& part) { add(part, reads, stretch); }); });
      const auto* counted = stmt->as<For>();
      for_each_block(stmt, [&](const Block& body) {
        const Stretch inner = measure(body);
        const int64_t trips = counted != nullptr          ? as_int(counted->extent).value_or(INT32_MAX)
                              : stmt->as<If>() != nullptr ? 1
                                                          : INT32_MAX;
        const bool stays = inner.has_loop ||
                           (trips > 1 && (trips > kMaxDriverTrips || trips * inner.operations > kMaxDriverOperations));
        stretch.has_loop |= stays;
        stretch.bytes_read += stays ? 0 : trips * inner.bytes_read;
        stretch.operations += stays ? 0 : trips * inner.operations;
      });
    }
    most_bytes_read = std::max(most_bytes_read, stretch.bytes_read);
    return stretch;
  }

 private:
  static void add(const Expr& expr, std::unordered_set<Expr, ExprHash, ExprEqual>& reads, Stretch& stretch) {
    if (expr->type.is_float() &&
        (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Min || expr->op == Op::Max))
      stretch.operations += expr->type.lanes;
    if (expr->op != Op::Load || expr->memory->scope == Scope::Local) return;
    // The channels of one texel are one read.
    Exprs place = expr->args;
    if (expr->memory->scope == Scope::Texture) place.back() = dense(int32(0), expr->memory->image.lanes);
    const Expr whole = load(expr->memory, place, expr->type.element());
    if (!reads.insert(whole).second) return;
    stretch.bytes_read += whole->type.bytes();
    stretch.operations += kOperationsPerRead;
  }
};

/// The largest group that an Adreno is likely to allow.
int64_t adreno_group_limit(const Kernel& kernel) {
  Estimator estimator;
  estimator.measure(kernel.body);
  int64_t bytes = estimator.most_bytes_read;
  for (const Memory& memory : footprint(kernel.body).all) {
    if (memory->scope == Scope::Local) bytes += *as_int(element_count(memory)) * memory->type.bytes();
  }
  return kRegisterFile / std::min(bytes / kRegisterBytes + kOtherRegisters, kMaxRegisters) * kWave;
}

}  // namespace

Function fit_groups_to_registers(Function function, const Context& context) {
  const Target& target = context.options.target;
  // On a real device the runtime learns each kernel's limit, and regroups by that.
  if (target.adreno_model == 0 || !target.driver.empty()) return function;
  bool has_changed = false;
  function = map_kernels(std::move(function), [&](Kernel kernel, Location location) {
    const auto group = group_shape(kernel);
    if (!group || volume(*group) <= kAlwaysAllowed || has_fixed_interface(kernel) || !can_regroup(kernel) ||
        volume(*group) <= adreno_group_limit(kernel))
      return kernel;
    const auto smaller = cut_group(*group, kAlwaysAllowed, target);
    context.explain(location, fmt::format("work-groups of {} become {}, since the kernel needs many registers",
                                          describe_group(*group), describe_group(smaller)));
    has_changed = true;
    return with_groups(kernel, smaller);
  });
  return has_changed ? simplify_kernels(std::move(function), context, false) : function;
}

}  // namespace tir2cl::codegen
