// Fuses an element-wise kernel into the kernels that read its output, which saves a launch and a temporary. The readers
// then repeat the producer's work for each read, so a cost model weighs that work against the launch. Each read keeps a
// test of the temporary's bounds, which the simplifier later removes where it can.
//
// Before:
//   with T.launch_thread("threadIdx.x", 65) as t:
//       padded[t] = T.if_then_else(t > 0, A[t - 1], T.float32(0.0))
//   with T.launch_thread("threadIdx.x", 64) as t:
//       B[t] = padded[t] + padded[t + 1]
// After:
//   with T.launch_thread("threadIdx.x", 64) as t:
//       B[t] = T.if_then_else(t >= 0 and t < 65, T.if_then_else(t % 65 >= 1, A[-1 + t % 65], ...)) +
//           T.if_then_else(t + 1 >= 0 and t + 1 < 65, ...)

#include <fmt/core.h>

#include <algorithm>

#include "codegen/lifetimes.h"
#include "codegen/optimize/passes.h"
#include "codegen/optimize/producer.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

// The cost model, in arithmetic operations. A launch takes some microseconds, in which each compute unit could have
// done about this many; and a reader's work-item that does more than the second figure is late even on an idle device.
constexpr double kLaunchPerComputeUnit = 4e5;
constexpr double kLaunchPerItem = 1.2e4;
constexpr double kMemoryAccess = 12;
constexpr double kCall = 16;
// Beyond this, fusing would mostly make the driver's compiler slow.
constexpr uint32_t kMaxFormulaSize = 400;

/// What a formula costs beyond the one read that it replaces. Indices are mostly shared or hoisted, and not counted.
double extra_cost(const Expr& value) {
  double cost = -kMemoryAccess;
  visit(value, [&](const Expr& part) {
    if (part->op == Op::Load) cost += kMemoryAccess;
    if (is_comparison(part->op)) cost += 1;
    if (part->type.is_float() && part->op >= Op::Cast && part->op <= Op::Max) cost += part->type.lanes;
    if (part->op == Op::Call) cost += kCall * part->type.lanes;
  });
  return std::max(cost, 0.0);
}

/// How many units of the producer's output one work-item reads.
double reads_in(const Block& block, const Producer& producer) {
  double total = 0;
  for (const Stmt& stmt : block) {
    for_each_access(stmt, [&](const Access& access) {
      if (access.memory == producer.output) total += static_cast<double>(access.type.lanes) / producer.unit.lanes;
    });
    const auto* counted = stmt->as<For>();
    const auto trips = static_cast<double>(counted != nullptr ? as_int(counted->extent).value_or(1024) : 1);
    for_each_block(stmt, [&](const Block& body) { total += trips * reads_in(body, producer); });
  }
  return total;
}

bool pays(const Producer& producer, const Block& readers, const Target& target) {
  const double extra = extra_cost(producer.value);
  double work = 0;
  double longest = 0;
  for (const Stmt& stmt : readers) {
    const auto* kernel = stmt->as<Kernel>();
    double reads = reads_in(kernel->body, producer);
    longest += reads * extra;
    for (const auto& axis : kernel->axes) reads *= static_cast<double>(as_int(axis.extent).value_or(1024));
    work += reads * extra;
  }
  const double saved = kLaunchPerComputeUnit * static_cast<double>(target.compute_units) +
                       static_cast<double>(producer.count) * (extra + 2 * kMemoryAccess);
  return work < saved && longest < kLaunchPerItem;
}

class Fuser {
 public:
  Fuser(const Function& function, const Context& context)
      : body_(function.body), is_gone_(body_.size()), set_up_(find_set_up(function)), context_(context) {
    for (const Stmt& stmt : body_) uses_.push_back(footprint({stmt}));
  }

  Block run() {
    for (size_t step = 0; step < body_.size(); ++step) fuse(step);
    Block rest;
    for (size_t step = 0; step < body_.size(); ++step) {
      if (!is_gone_[step]) rest.push_back(body_[step]);
    }
    return rest;
  }

 private:
  /// Fuses the statement at `step`, if it is a producer that can go and that is better gone.
  void fuse(size_t step) {
    const auto* kernel = body_[step]->as<Kernel>();
    if (kernel == nullptr || uses_[step].written.size() != 1) return;
    const Memory output = *uses_[step].written.begin();
    // The set-up costs a call nothing.
    if (set_up_.results.contains(output)) return;
    const auto alloc = std::ranges::find_if(
        body_, [&](const Stmt& stmt) { return stmt->as<Alloc>() != nullptr && stmt->as<Alloc>()->memory == output; });
    const auto steps = alloc != body_.end() ? readers_of(output, step) : std::nullopt;
    const auto producer = steps ? as_producer(*kernel) : std::nullopt;
    if (!producer || producer->value->size > kMaxFormulaSize) return;
    Block readers;
    for (const size_t reader : *steps) readers.push_back(body_[reader]);
    if (!pays(*producer, readers, context_.options.target)) {
      context_.explain(
          body_[step]->location,
          fmt::format("`{}` stays a kernel of its own: its readers would repeat too much of its work", output->name));
      return;
    }
    bool is_replaced = true;
    readers = map_exprs(readers, [&](const Expr& whole) {
      return rewrite(whole, [&](const Expr& expr) {
        Expr replacement = expr->memory == output ? producer->stand_in_for(expr) : expr;
        is_replaced &= replacement != nullptr;
        return replacement ? replacement : expr;
      });
    });
    if (!is_replaced) return;
    context_.explain(body_[step]->location,
                     fmt::format("this kernel is fused into its readers, and `{}` is not stored", output->name));
    for (size_t i = 0; i < readers.size(); ++i) uses_[(*steps)[i]] = footprint({body_[(*steps)[i]] = readers[i]});
    is_gone_[alloc - body_.begin()] = is_gone_[step] = true;
    uses_[step] = {};
  }

  /// The kernels that read what `step` writes, provided that nothing changes it or its sources until the last.
  std::optional<std::vector<size_t>> readers_of(const Memory& output, size_t step) const {
    std::vector<size_t> readers;
    bool sources_changed = false;
    for (size_t other = 0; other < body_.size(); ++other) {
      if (other == step) continue;
      const Footprint& use = uses_[other];
      sources_changed |= other > step && std::ranges::any_of(use.written, [&](const Memory& memory) {
                           return uses_[step].read.contains(memory);
                         });
      if (use.written.contains(output)) return std::nullopt;
      if (!use.read.contains(output)) continue;
      if (other < step || sources_changed || body_[other]->as<Kernel>() == nullptr) return std::nullopt;
      readers.push_back(other);
    }
    return readers;
  }

  Block body_;
  std::vector<bool> is_gone_;
  const SetUp set_up_;
  const Context& context_;
  std::vector<Footprint> uses_;
};

}  // namespace

Function fuse_producers(Function function, const Context& context) {
  // Each candidate is compared with every other statement.
  constexpr size_t kMaxSteps = 2000;
  if (function.body.size() > kMaxSteps) return function;
  function.body = Fuser(function, context).run();
  return function;
}

}  // namespace tir2cl::codegen
