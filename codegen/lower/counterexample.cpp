#include "codegen/lower/counterexample.h"

#include <algorithm>
#include <random>
#include <unordered_set>

#include "ir/analysis/tabulate.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr size_t kPoints = 4096;
/// A size or a scalar is below 2 to this power, which spans several of the largest tiles.
constexpr int kSizeBits = 10;

class Sampler {
 public:
  explicit Sampler(Simplifier& facts) : facts_(facts) {}

  /// Null if `expr` is not arithmetic. A variable that is not a counter gets small values from its range.
  const Column* evaluate(const Expr& expr) {
    visit(expr, [&](const Expr& part) {
      if (part->var && drawn_.insert(part->var).second) draw_free(part);
    });
    return table_.evaluate(expr);
  }

  /// A counter whose bounds come from memory is left to `evaluate`.
  void draw(const Counter& counter) {
    const Column* first = evaluate(facts_.simplify(counter.min));
    const Column* extent = evaluate(facts_.simplify(counter.extent));
    if (first == nullptr || extent == nullptr) return;
    Column values = *first;
    for (size_t i = 0; i < kPoints; ++i) {
      const int64_t count = (*extent)[i];
      if (count <= 0) is_reached[i] = false;
      // Half of the points have the last value, and a sixth the first.
      if (count > 0) values[i] += below(2) == 0 ? count - 1 : below(3) == 0 ? 0 : below(count);
    }
    drawn_.insert(counter.var);
    table_.set(counter.var, std::move(values));
  }

  /// For each point, whether every loop around it has an iteration.
  std::vector<bool> is_reached = std::vector(kPoints, true);

 private:
  int64_t below(int64_t end) { return static_cast<int64_t>(random_()) % end; }

  void draw_free(const Expr& variable) {
    const Interval range = facts_.range(variable);
    Column values(kPoints);
    for (int64_t& value : values) {
      const int64_t magnitude = below(2 << below(kSizeBits));
      const Wide wanted = range.low < 0 && below(4) == 0 ? -magnitude : magnitude;
      value = static_cast<int64_t>(std::min(std::max(wanted, range.low), range.high));
    }
    table_.set(variable->var, std::move(values));
  }

  Simplifier& facts_;
  Table table_{kPoints};
  std::unordered_set<Var> drawn_;
  std::minstd_rand random_;
};

}  // namespace

bool may_be_false(const Expr& claim, const Exprs& guards, const std::vector<Counter>& counters, Simplifier& facts) {
  Sampler sampler(facts);
  for (const Counter& counter : counters) sampler.draw(counter);
  Exprs conditions = conjuncts(all_of(guards));
  std::erase_if(conditions, [&](const Expr& condition) { return sampler.evaluate(condition) == nullptr; });
  const Column* fails = sampler.evaluate(both(all_of(conditions), negate(facts.simplify(claim))));
  for (size_t i = 0; fails != nullptr && i < kPoints; ++i) {
    if (sampler.is_reached[i] && (*fails)[i] != 0) return true;
  }
  return fails == nullptr;
}

}  // namespace tir2cl::codegen
