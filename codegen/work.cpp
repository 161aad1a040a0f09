#include "codegen/work.h"

#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

// Keeps the product with any launch size from overflowing.
constexpr double kMostPerItem = 1e9;

double flops_of(const Block& block) {
  double total = 0;
  for (const Stmt& stmt : block) {
    for_each_expr(stmt, [&](const Expr& expr) {
      visit(expr, [&](const Expr& part) {
        if (part->type.is_float() && ((part->op >= Op::Add && part->op <= Op::Max) || part->op == Op::Call))
          total += part->type.lanes;
      });
    });
    const auto* counted = stmt->as<For>();
    const auto trips = static_cast<double>(counted != nullptr ? as_int(counted->extent).value_or(1) : 1);
    for_each_block(stmt, [&](const Block& body) { total += trips * flops_of(body); });
  }
  return std::min(total, kMostPerItem);
}

}  // namespace

Work estimate_work(const Kernel& kernel) {
  Work work{constant(kInt64, static_cast<int64_t>(flops_of(kernel.body))), constant(kInt64, 0)};
  for (const auto& axis : kernel.axes) work.flops = work.flops * axis.extent;
  for (const Parameter& argument : kernel.arguments) {
    const auto* memory = std::get_if<Memory>(&argument);
    if (memory != nullptr) work.bytes = work.bytes + element_count(*memory) * (*memory)->type.bytes();
  }
  return work;
}

}  // namespace tir2cl::codegen
