// The printer's text reads back as the same IR, and the verifier refuses IR that breaks the rules.

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "ir/build.h"
#include "ir/intrinsic.h"
#include "ir/verify.h"
#include "tests/frontend/reading.h"

namespace tir2cl::testing {
namespace {

using namespace ir;

Function in_kernel(const Memory& memory, const Var& thread, Block body) {
  return {.name = "main",
          .parameters = {memory},
          .body = {make_stmt(Kernel{{{{true, 0}, thread, int32(8)}}, std::move(body)})}};
}

/// Makes well-typed expressions of every operator.
class Generator {
 public:
  Type type() {
    constexpr Type kElements[] = {kBool,    kInt8,    kInt32,  kInt32, kInt64, kUInt32, {Type::UInt, 64},
                                  kFloat16, kFloat32, kFloat64};
    return pick(kElements).with_lanes(pick({1, 1, 1, 2, 3, 4, 16}));
  }

  Expr expr(Type wanted, int depth) {
    const auto part = [&](Type of) { return expr(of, depth - 1); };
    const Type other = type().with_lanes(wanted.lanes);
    const Type scalar = wanted.element();
    switch (depth <= 0 ? 0 : random_() % 9) {
      case 0: return leaf(wanted);
      case 1: return cast(wanted, part(other));
      case 2: return make(pick({Op::Select, Op::IfThenElse}), {part(kBool), part(wanted), part(wanted)});
      case 3:
        if (wanted.is_vector()) return per_lane(wanted.lanes, [&](int) { return expr(scalar, depth - 2); });
        return make(Op::Lane, {part(wanted.with_lanes(4)), int32(3)});
      case 4:
        return load(memory,
                    {wanted.is_vector() ? ramp(part(kInt32), int32(pick({1, -1, 0, 3})), wanted.lanes) : part(kInt64)},
                    scalar);
      case 5:
        if (wanted.is_bool()) return make(Op::Not, {part(wanted)});
        return wanted.is_float() ? call(*find_intrinsic(pick({"round", "rint", "abs"})), wanted, {part(wanted)})
                                 : make(Op::BitNot, {part(wanted)});
      case 6:
        if (wanted.is_bool()) return make(pick({Op::And, Op::Or}), {part(wanted), part(wanted)});
        if (wanted.is_integer())
          return make(pick({Op::ShiftLeft, Op::ShiftRight, Op::BitAnd, Op::BitOr, Op::BitXor}),
                      {part(wanted), part(wanted)});
        return reinterpret(wanted, part({Type::UInt, wanted.bits, wanted.lanes}));
      default:
        if (wanted.is_bool())
          return make(pick({Op::Equal, Op::NotEqual, Op::Less, Op::LessEqual, Op::Greater, Op::GreaterEqual}),
                      {part(other), part(other)});
        return make(pick({Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Mod, Op::FloorDiv, Op::FloorMod, Op::Min, Op::Max}),
                    {part(wanted), part(wanted)});
    }
  }

  const Memory memory = std::make_shared<MemoryNode>(MemoryNode{"A", kFloat32, Scope::Global, {int32(8), int32(8)}});
  const Var thread = make_var("tx");

 private:
  template <class T, size_t N>
  T pick(const T (&choices)[N]) {
    return choices[random_() % N];
  }

  Expr leaf(Type wanted) {
    if (random_() % 3 == 0) return broadcast(cast(wanted.element(), ref(thread)), wanted.lanes);
    const auto bits = static_cast<int64_t>(random_());
    if (!wanted.is_float()) return constant(wanted, (bits >> random_() % 64) | 1);
    const double any = std::bit_cast<float>(static_cast<int32_t>(bits));
    return float_constant(wanted, pick({std::isnan(any) ? 1.0 : any, 0.1, -0.0, -HUGE_VAL, 7.038531e-26, 16777216.0}));
  }

  std::mt19937_64 random_{7};
};

/// As `equal`, but between functions that have their own variables and memories.
bool same_form(const Expr& a, const Expr& b) {
  return a->op == b->op && a->type == b->type && a->int_value == b->int_value && a->intrinsic == b->intrinsic &&
         std::bit_cast<int64_t>(a->float_value) == std::bit_cast<int64_t>(b->float_value) &&
         std::ranges::equal(a->args, b->args, same_form);
}

TEST(Printer, RandomExpressionsReadBackNodeForNode) {
  Generator generator;
  Block lets;
  for (int i = 0; i < 1500; ++i) {
    const Expr value = generator.expr(generator.type(), 4);
    lets.push_back(make_stmt(Let{make_var("v", value->type), value}));
  }
  const Function function = in_kernel(generator.memory, generator.thread, lets);
  verify(function);
  const Reading reading(to_string(function));
  ASSERT_THAT(reading.messages(), ::testing::IsEmpty());
  const Block& read = reading.functions[0].body[0]->as<Kernel>()->body;
  ASSERT_EQ(read.size(), lets.size());
  for (size_t i = 0; i < lets.size(); ++i) {
    ASSERT_TRUE(same_form(read[i]->as<Let>()->value, lets[i]->as<Let>()->value)) << to_string(Block{lets[i], read[i]});
  }
}

TEST(Printer, EveryStatementIsAFixedPoint) {
  const std::string text = R"(@T.prim_func
def main(a: T.handle, N: T.Buffer((), "int32"), scale: T.float32):
    n = T.int32()
    A = T.match_buffer(a, (n, 4), "float32")
    assert n > 0, "no \x22rows\x22"
    for step in range(1, 1 + n):
        with T.attr(0, "hand_threaded", 0):
            tx = T.launch_thread("threadIdx.x", 4)
            L = T.alloc_buffer((2,), "float32", scope="local")
            with T.attr(T.comm_reducer(lambda x, x_1, y, y_1: (x + y, T.max(x_1, y_1)), [T.float32(0.0), T.float32("-inf")]), "reduce_scope", 0):
                T.tvm_thread_allreduce(T.uint32(2), A[0, tx], scale, tx < 3, L[0], L[1], tx)
            T.tvm_storage_sync("shared")
            with T.launch_thread("vthread", 2) as v:
                old: T.int32 = T.call_extern("int32", "atomic_cmpxchg", T.address_of(N[()]), v, step)
            while N[()] < 3:
                if tx == 0:
                    break
                elif tx == 1:
                    return
                else:
                    continue
    with T.attr(0, "device_scope", 0):
        T.call_extern("int32", "atomic_max", T.address_of(N[()]), 1)
    with T.launch_thread("blockIdx.y", n) as i:
        for k in T.unroll(2, 4):
            with T.block("reduction"):
                T.axis.reduce(None, k - 2)
                with T.init():
                    A[i, 0] = T.float32(0.0)
                A[i, 0] = A[i, 0] + A[i, k]
)";
  EXPECT_EQ(reprint(text), text);
}

TEST(Verify, RefusesWhatBreaksTheRules) {
  const Memory memory = make_memory("A", kInt32, Scope::Global, 8);
  const Var thread = make_var("tx");
  const Var other = make_var("x");
  const Expr atomic = make({.op = Op::Atomic, .type = kInt32, .args = {int32(0), int32(1)}, .memory = memory});
  const auto fault = [](const Function& function) -> std::string {
    try {
      verify(function);
    } catch (const ProgramError& error) {
      return error.what();
    }
    return "";
  };
  const auto in_store = [&](const Expr& value) {
    return fault(in_kernel(memory, thread, {store(memory, int32(0), value)}));
  };
  EXPECT_EQ(in_store(ref(thread)), "");
  EXPECT_THAT(in_store(ref(other)), holds("`x` is used outside"));
  EXPECT_THAT(in_store(make(Op::Add, {int32(1), constant(kInt64, 1)})), holds("`int32`, `int64`"));
  EXPECT_THAT(in_store(constant(kInt32.with_lanes(4), 0)), holds("its lanes"));
  EXPECT_THAT(in_store(load(memory, {int32(0), int32(0)}, kInt32)), holds("own axes"));
  EXPECT_THAT(in_store(atomic), holds("whole value"));
  EXPECT_THAT(fault(in_kernel(memory, thread, {make_stmt(Let{thread, int32(0)})})), holds("defined again"));
  EXPECT_THAT(fault({.parameters = {memory}, .body = {store(memory, int32(0), int32(0))}}),
              holds("outside any thread"));
}

}  // namespace
}  // namespace tir2cl::testing
