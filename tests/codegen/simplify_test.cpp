#include "ir/analysis/simplify.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "ir/analysis/tabulate.h"
#include "ir/build.h"
#include "ir/print/printer.h"

namespace tir2cl::ir {
namespace {

/// Three counters, and a simplifier that knows their ranges.
struct Counters {
  Counters() {
    for (const auto& [var, extent] : extents) facts.declare(var, {0, extent - 1});
  }
  std::string simplified(const Expr& expr) { return to_string(facts.simplify(expr)); }

  const std::vector<std::pair<Var, int64_t>> extents{{make_var("a"), 7}, {make_var("b"), 12}, {make_var("c"), 4}};
  const Expr a = ref(extents[0].first), b = ref(extents[1].first), c = ref(extents[2].first);
  Simplifier facts;
};

struct Simplify : ::testing::Test, Counters {};

TEST_F(Simplify, SplitsAndJoinsDigits) {
  EXPECT_EQ(simplified(floor_div(a * 48 + b * 4 + c, 48)), "a");
  EXPECT_EQ(simplified(floor_mod(a * 48 + b * 4 + c, 8)), "b % 2 * 4 + c");
  EXPECT_EQ(simplified(floor_div(b, 5) * 5 + floor_mod(b, 5)), "b");
}

TEST_F(Simplify, DropsTermsThatCannotChangeAComparison) {
  EXPECT_EQ(simplified(less(a * 48 + b * 4 + c, 96)), "a < 2");
  EXPECT_EQ(facts.decide(less(a * 48 + b * 4 + c, 336)), true);
}

TEST_F(Simplify, LeavesWhatMayWrap) { EXPECT_NE(simplified(floor_div(a * 1'000'000'000, 1'000'000'000)), "a"); }

Expr random_condition(const Counters& counters, int depth);

Expr random_index(const Counters& counters, int depth) {
  const auto number = [] { return *rc::gen::element<int64_t>(-5, -1, 1, 2, 3, 4, 8, 12, 28, 48, 1 << 29); };
  const auto inner = [&] { return random_index(counters, depth - 1); };
  switch (*rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, depth == 0 ? 2 : 12))) {
    case 0: return int32(number());
    case 1: return *rc::gen::element(counters.a, counters.b, counters.c);
    case 2: return make(Op::Select, {random_condition(counters, depth - 1), inner(), inner()});
    case 3: return cast(kInt32, floor_div(cast(kInt64, inner()) * number(), number()));
    case 4:
      return make(*rc::gen::element(Op::Min, Op::Max, Op::Mul, Op::BitAnd, Op::ShiftLeft, Op::ShiftRight),
                  {inner(), inner()});
    case 5:
    case 6:
    case 7:
      return make(*rc::gen::element(Op::FloorDiv, Op::FloorMod, Op::FloorDiv, Op::FloorMod, Op::Div, Op::Mod),
                  {inner(), int32(number())});
    default: return make(*rc::gen::element(Op::Add, Op::Add, Op::Sub), {inner() * number(), inner()});
  }
}

Expr random_condition(const Counters& counters, int depth) {
  const Op op = *rc::gen::element(Op::Less, Op::LessEqual, Op::Greater, Op::GreaterEqual, Op::Equal, Op::NotEqual);
  return make(op, {random_index(counters, depth), random_index(counters, depth / 2)});
}

TEST(SimplifyProperty, KeepsTheValueAndKnowsItsRangeWhereTheAssumptionHolds) {
  EXPECT_TRUE(rc::check([] {
    Counters counters;
    const Expr assumption = random_condition(counters, 2);
    const Expr index = random_index(counters, 4);
    counters.facts.assume(counters.facts.simplify(assumption));
    const Expr simple = counters.facts.simplify(index);
    const Interval range = counters.facts.range(simple);
    RC_LOG() << to_string(index) << "\nunder " << to_string(assumption) << "\nbecame " << to_string(simple);
    Table table = Table::grid(counters.extents, 0, 7 * 12 * 4);
    const Column& holds = *table.evaluate(assumption);
    for (size_t i = 0; i < holds.size(); ++i) {
      const int64_t value = (*table.evaluate(index))[i];
      RC_ASSERT(holds[i] == 0 || ((*table.evaluate(simple))[i] == value && range.overlaps({value, value})));
    }
  }));
}

}  // namespace
}  // namespace tir2cl::ir
