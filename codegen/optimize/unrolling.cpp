// Chooses the loops to write out. A private array stays in registers only if every index into it becomes a constant,
// and a GPU's private memory is as slow as global memory. So much is unrolled to reach that, and little otherwise.
//
//   for j in range(4):                    total[0] += x * w[0]
//       total[j] += x * w[j]        =>    total[1] += x * w[1]
//                                         ...

#include "codegen/optimize/unrolling.h"

#include <algorithm>

#include "ir/analysis/linear.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

// In statements after unrolling. A loop that was asked for may grow further than one that only looks worth it.
constexpr int64_t kMaxUnrolled = 2048;
// In longer straight code, an Adreno's compiler issues so many reads early that it spills registers. A nest
// that is too long to write out has loops anyway, and then loses little by a short body.
constexpr int64_t kMaxRepeatedOnAdreno = 512;
constexpr int64_t kMaxRepeatedInLongLoop = 128;
constexpr int64_t kMaxUnrolledUnasked = 128;
constexpr int64_t kMaxTripsUnasked = 16;
constexpr int64_t kMaxWindow = 7;

// More than any GPU gives a work-item in registers.
constexpr int64_t kMaxRegisterBytes = 1024;
constexpr int64_t kMaxTripsForRegisters = 64;

class Unrolling {
 public:
  Unrolling(const Kernel& kernel, const Options& options) : windows_(options.level >= 2) {
    // Our own scheduler, whose kernels are hand-threaded, has weighed their registers already.
    if (options.target.adreno_model != 0 && !kernel.hand_threaded) max_repeated_ = kMaxRepeatedOnAdreno;
    survey(kernel.body);
    settle(kernel.body);
    if (!has_kept_long_loop_) return;
    max_repeated_ = kMaxRepeatedInLongLoop;
    settle(kernel.body);
  }

  const std::unordered_set<const For*>& chosen() const { return chosen_; }

 private:
  void settle(const Block& body) {
    do {
      chosen_.clear();
      plan(body);
    } while (give_up_on_arrays());
  }

  /// Whether unrolling the loop would fold nothing: its counter picks no channel, and decides no condition.
  bool only_repeats(const For& counted) const {
    bool decides = channel_counters_.contains(counted.var);
    visit_exprs(inline_lets(counted.body, is_small_arithmetic),
                [&](const Expr& expr) { decides = decides || (is_comparison(expr->op) && uses(expr, counted.var)); });
    return !decides;
  }

  /// Finds what the index of each private array, and each texel's channel, depends on.
  void survey(const Block& body) {
    std::unordered_map<Var, Expr> lets;
    visit(body, [&](const Stmt& stmt) {
      if (const auto* let = stmt->as<Let>()) lets[let->var] = let->value;
      for_each_access(stmt, [&](const Access& access) {
        const Memory& memory = access.memory;
        if (memory->scope != Scope::Local && memory->scope != Scope::Texture) return;
        std::unordered_set<Var>& counters = memory->scope == Scope::Local ? array_counters_[memory] : channel_counters_;
        for (Exprs pending{access.indices.back()}; !pending.empty();) {
          const Expr next = std::move(pending.back());
          pending.pop_back();
          if (next->reads_memory && memory->scope == Scope::Local) in_memory_.insert(memory);
          visit(next, [&](const Expr& part) {
            if (part->var && counters.insert(part->var).second && lets.contains(part->var))
              pending.push_back(lets[part->var]);
          });
        }
      });
      const auto* counted = stmt->as<For>();
      if (counted != nullptr && !is_constant(counted->extent, 1)) loops_.push_back(counted);
    });
    for (const auto& [memory, counters] : array_counters_) {
      if (is_too_large(memory)) in_memory_.insert(memory);
    }
  }

  static bool is_too_large(const Memory& array) {
    return *as_int(element_count(array)) * array->type.bytes() > kMaxRegisterBytes;
  }

  /// Notes the arrays that the chosen loops leave with a variable index. Says whether there were new ones.
  bool give_up_on_arrays() {
    const size_t before = in_memory_.size();
    for (const For* counted : loops_) {
      for (const auto& [memory, counters] : array_counters_) {
        if (!chosen_.contains(counted) && counters.contains(counted->var)) in_memory_.insert(memory);
      }
    }
    return in_memory_.size() > before;
  }

  /// Decides on the loops of a block, innermost first, and gives its size afterwards.
  int64_t plan(const Block& block) {
    int64_t total = 0;
    for (const Stmt& stmt : block) {
      int64_t size = 0;
      for_each_expr(stmt, [&](const Expr& expr) { size += expr->size / 64; });
      bool is_leaf = true;
      for_each_block(stmt, [&](const Block& body) {
        size += plan(body);
        is_leaf = false;
      });
      if (const auto* counted = stmt->as<For>(); counted != nullptr && is_wanted(*counted, size)) {
        chosen_.insert(counted);
        size *= counted->extent->int_value;
      }
      total += size + (is_leaf ? 1 : 0);
    }
    return total;
  }

  template <class F>
  bool indexes_array(const For& counted, F&& is_meant) const {
    return std::ranges::any_of(array_counters_, [&](const auto& entry) {
      return entry.second.contains(counted.var) && is_meant(entry.first);
    });
  }

  bool is_wanted(const For& counted, int64_t size) {
    const int64_t trips = as_int(counted.extent).value_or(0);
    if (trips <= 0 || trips * std::max<Wide>(size, 1) > kMaxUnrolled || holds<Jump>(counted.body)) return false;
    const bool picks_registers =
        indexes_array(counted, [&](const Memory& array) { return !in_memory_.contains(array); });
    if (trips * size > max_repeated_ && !picks_registers && only_repeats(counted)) {
      has_kept_long_loop_ = true;
      return false;
    }
    if (counted.kind == For::Unrolled) return trips <= kMaxTripsUnasked || !indexes_array(counted, is_too_large);
    if (picks_registers) return trips <= kMaxTripsForRegisters;
    return trips <= kMaxTripsUnasked && trips * size <= kMaxUnrolledUnasked &&
           ((windows_ && trips <= kMaxWindow) || channel_counters_.contains(counted.var));
  }

  bool windows_;
  /// The most statements that a loop may give if it `only_repeats`.
  int64_t max_repeated_ = kMaxUnrolled;
  bool has_kept_long_loop_ = false;
  /// The variables that the indices of each private array depend on, and those that the channels of texels do.
  std::unordered_map<Memory, std::unordered_set<Var>> array_counters_;
  std::unordered_set<Var> channel_counters_;
  /// The arrays that will not be in registers.
  std::unordered_set<Memory> in_memory_;
  std::vector<const For*> loops_;
  std::unordered_set<const For*> chosen_;
};

}  // namespace

std::unordered_set<const For*> loops_to_unroll(const Kernel& kernel, const Options& options) {
  if (!holds<For>(kernel.body)) return {};
  return Unrolling(kernel, options).chosen();
}

}  // namespace tir2cl::codegen
