#include "codegen/opencl/sub_groups.h"

#include <algorithm>

#include "ir/intrinsic.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr Intrinsic operation(std::string_view name, int arity = 1, Intrinsic::Result result = Intrinsic::Same) {
  return {.name = name, .arity = arity, .operands = Intrinsic::Numbers, .result = result, .opencl = name};
}

/// In the order of SubGroupOp.
constexpr Intrinsic kOperations[] = {operation("subgroup_reductions", 1, Intrinsic::Predicate),
                                     operation("subgroup_shuffle", 1, Intrinsic::Predicate),
                                     operation("get_sub_group_local_id()"),
                                     operation("get_sub_group_size()"),
                                     operation("get_sub_group_id()"),
                                     operation("get_num_sub_groups()"),
                                     operation("sub_group_reduce_add"),
                                     operation("sub_group_reduce_min"),
                                     operation("sub_group_reduce_max"),
                                     operation("subgroup_shuffle", 2)};

// Khronos's extensions need OpenCL C 2.0, which a driver compiles only if its options ask for that. Intel's needs none.
constexpr const char* kReductions = R"(#if defined(cl_khr_subgroups) && __OPENCL_C_VERSION__ >= 200
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#define subgroup_reductions
#elif defined(cl_intel_subgroups)
#define subgroup_reductions
#endif
)";

// OpenCL does not say that a NaN loses in a minimum or a maximum, so these two see to it.
constexpr const char* kFloatMin =
    "#define subgroup_fmin(x) (sub_group_all(isnan(x)) ? NAN : sub_group_reduce_min(fmin(x, INFINITY)))\n";
constexpr const char* kFloatMax =
    "#define subgroup_fmax(x) (sub_group_all(isnan(x)) ? NAN : sub_group_reduce_max(fmax(x, -INFINITY)))\n";

constexpr const char* kShuffle = R"(#if defined(cl_khr_subgroup_shuffle) && __OPENCL_C_VERSION__ >= 200
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#define subgroup_shuffle sub_group_shuffle
#elif defined(cl_intel_subgroups)
#define subgroup_shuffle intel_sub_group_shuffle
#endif
)";

// NVIDIA's OpenCL has no sub-group extension, but it takes inline PTX. The instruction takes the lane modulo 32.
constexpr const char* kNvidiaShuffle = R"(uint subgroup_shuffle(uint x, uint lane) {
  uint other;
  __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, 0x1f, 0xffffffff;" : "=r"(other) : "r"(x), "r"(lane));
  return other;
}
)";

}  // namespace

Expr sub_group_call(SubGroupOp op, Exprs args) {
  const Intrinsic& intrinsic = kOperations[static_cast<size_t>(op)];
  const Type type = result_type(intrinsic, args[0]->type);
  return call(intrinsic, type, std::move(args));
}

std::optional<SubGroupOp> as_sub_group_op(const Expr& expr) {
  if (expr->op != Op::Call) return std::nullopt;
  const auto* found = std::ranges::find(kOperations, expr->intrinsic, [](const Intrinsic& each) { return &each; });
  if (found == std::end(kOperations)) return std::nullopt;
  return static_cast<SubGroupOp>(found - std::begin(kOperations));
}

SubGroupSpelling spell_sub_group_call(const Expr& call, const Target& target) {
  const std::string name(call->intrinsic->opencl);
  const SubGroupOp op = *as_sub_group_op(call);
  if (op == SubGroupOp::HasReductions) return {name, false, kReductions};
  if (op == SubGroupOp::HasShuffle) return {name, false, kShuffle};
  if (op == SubGroupOp::Shuffle) return {name, true, target.is_nvidia ? kNvidiaShuffle : kShuffle};
  if (op == SubGroupOp::Min && call->type.is_float()) return {"subgroup_fmin", true, kFloatMin};
  if (op == SubGroupOp::Max && call->type.is_float()) return {"subgroup_fmax", true, kFloatMax};
  return {name, op >= SubGroupOp::Add};
}

}  // namespace tir2cl::codegen
