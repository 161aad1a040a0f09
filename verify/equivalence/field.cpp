#include "verify/equivalence/field.h"

#include <bit>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "ir/build.h"
#include "ir/intrinsic.h"
#include "verify/interpreter/lanewise.h"

namespace tir2cl::verify::field {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Type;
using Word = uint32_t;

/// What 2^32 is in the field.
constexpr Word kCarry = -kPrime;

constexpr Word reduce(uint64_t value) {
  value = (value >> 32) * kCarry + static_cast<Word>(value);
  // One `kCarry` more makes the sum wrap just where it reaches the prime.
  const Word excess = static_cast<Word>(value >> 32) * kCarry + kCarry;
  const Word sum = static_cast<Word>(value) + excess;
  return sum < excess ? sum : sum - kCarry;
}

constexpr Word minus(Word a, Word b) { return a - b + (a < b ? kPrime : 0); }
constexpr Word plus(Word a, Word b) { return minus(a, kPrime - b); }
constexpr Word times(Word a, Word b) { return reduce(uint64_t{a} * b); }
constexpr Word times_plus(Word a, Word b, Word c) { return reduce(uint64_t{a} * b + c); }

constexpr Word power(Word base, Word exponent) {
  Word result = 1;
  for (; exponent != 0; exponent >>= 1, base = times(base, base)) {
    if ((exponent & 1) != 0) result = times(result, base);
  }
  return result;
}

/// With these factors and then their inverses in the other order, `stir` undoes itself.
constexpr Word kFirstFactor = 0x7FEB352D, kFirstInverse = 0x1D69E2A5;
constexpr Word kSecondFactor = 0x846CA68B, kSecondInverse = 0x43021123;

constexpr Word stir(Word x, Word first = kFirstFactor, Word second = kSecondFactor) {
  x = (x ^ x >> 16) * first;
  x = (x ^ x >> 16) * second;
  return x ^ x >> 16;
}

/// A keyed permutation of the field, and its inverse. Both step on until they are back among its elements.
constexpr Word scramble(Key key, Word x) {
  do x = stir(stir(x ^ key) + key);
  while (x >= kPrime);
  return x;
}

constexpr Word unscramble(Key key, Word x) {
  do x = stir(stir(x, kSecondInverse, kFirstInverse) - key, kSecondInverse, kFirstInverse) ^ key;
  while (x >= kPrime);
  return x;
}
static_assert(unscramble(7, scramble(7, 12345)) == 12345);

constexpr Word mix(Word state, Word x) {
  const Word result = stir(stir(x ^ state) + state);
  return result >= kPrime ? result - kPrime : result;
}

Word of_integer(Word low, Word high, Word is_signed) {
  const Word value = reduce(uint64_t{high} << 32 | low);
  return is_signed != 0 && high >> 31 != 0 ? minus(value, times(kCarry, kCarry)) : value;
}

/// Takes the two halves of a `float64`.
Word of_float(Word low, Word high) {
  constexpr Word kExponents = 2048;
  static const std::array<Word, kExponents> kScales = [] {
    std::array<Word, kExponents> scales{};
    scales[0] = scales[1] = power((kPrime + 1) / 2, 1074);
    for (Word exponent = 2; exponent < kExponents; ++exponent) scales[exponent] = times(scales[exponent - 1], 2);
    return scales;
  }();
  const Word exponent = high >> 20 & (kExponents - 1);
  if (exponent == kExponents - 1) return mix(high, low);
  const Word significand = of_integer(low, (high & 0xFFFFF) | (exponent != 0 ? 0x100000 : 0), 0);
  const Word magnitude = times(significand, kScales[exponent]);
  return high >> 31 != 0 ? minus(0, magnitude) : magnitude;
}

Word reciprocal(Word a) { return a == 0 ? mix(1, 0) : power(a, kPrime - 2); }
Word chosen(Word condition, Word a, Word b) { return times_plus(condition, minus(a, b), b); }
Word converted(Key key, Word a) { return a < 128 ? a : mix(key, a); }

Word combined(Key key, Word a, Word b, Word neutral, Word other_neutral) {
  if (a == neutral || a == other_neutral) return b;
  if (b == neutral || b == other_neutral) return a;
  return unscramble(key, plus(scramble(key, a), scramble(key, b)));
}

/// `value` if `cell` is what `split` makes of it with this key, and otherwise a hash of both.
Word confirmed(Key key, Word value, Word cell) { return scramble(key, value) == cell ? value : mix(value, cell); }

template <auto kFunction, class... Words>
ir::interpreter::Operation operation_for(Word (* /*signature*/)(Words...)) {
  return ir::interpreter::lanewise<Words...>([](Words... words) { return kFunction(words...); });
}

template <auto kFunction>
constexpr ir::Intrinsic kIntrinsic{.name = "fingerprint", .operands = ir::Intrinsic::Integers, .on_registers = [] {
                                     return operation_for<kFunction>(kFunction);
                                   }};

#ifdef __x86_64__
/// `times_plus` on whole registers. The exact test spends half of its time here, and compilers do not find this form,
/// which keeps the even and the odd lanes apart in place of widening them, and is three times as fast.
[[gnu::target("avx2")]] void times_plus_with_avx2(const ir::interpreter::Instruction& instruction,
                                                  ir::interpreter::Frame& frame) {
  using Words [[gnu::vector_size(32)]] = Word;
  constexpr int kOdd = 0xAA;
  const Word* a = frame.column<Word>(instruction.operands[0]);
  const Word* b = frame.column<Word>(instruction.operands[1]);
  const Word* c = frame.column<Word>(instruction.operands[2]);
  Word* result = frame.column<Word>(instruction.result);
  const size_t count = instruction.count(frame);
  const __m256i carry = _mm256_set1_epi32(kCarry);
  const __m256i low = _mm256_set1_epi64x(UINT32_MAX);
  size_t lane = 0;
  for (; lane + 8 <= count; lane += 8) {
    const __m256i x = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(a + lane));
    const __m256i y = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(b + lane));
    const __m256i z = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(c + lane));
    __m256i even = _mm256_add_epi64(_mm256_mul_epu32(x, y), z & low);
    __m256i odd = _mm256_add_epi64(_mm256_mul_epu32(_mm256_srli_epi64(x, 32), _mm256_srli_epi64(y, 32)),
                                   _mm256_srli_epi64(z, 32));
    // From here on, the steps are those of `reduce`.
    even = _mm256_add_epi64(_mm256_mul_epu32(_mm256_srli_epi64(even, 32), carry), even & low);
    odd = _mm256_add_epi64(_mm256_mul_epu32(_mm256_srli_epi64(odd, 32), carry), odd & low);
    const Words excess =
        reinterpret_cast<Words>(_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, kOdd)) * kCarry + kCarry;
    const Words sum = reinterpret_cast<Words>(_mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), kOdd)) + excess;
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(result + lane),
                        reinterpret_cast<__m256i>(sum < excess ? sum : sum - kCarry));
  }
  for (; lane < count; ++lane) result[lane] = times_plus(a[lane], b[lane], c[lane]);
}

template <>
constexpr ir::Intrinsic kIntrinsic<times_plus>{
    .name = "fingerprint", .operands = ir::Intrinsic::Integers, .on_registers = [] {
      return __builtin_cpu_supports("avx2") ? ir::interpreter::Operation{times_plus_with_avx2}
                                            : operation_for<times_plus>(times_plus);
    }};
#endif

/// A call of `kFunction`. Scalar operands serve every lane.
template <auto kFunction>
Expr apply(Exprs operands) {
  int lanes = 1;
  for (const Expr& operand : operands) lanes = std::max<int>(lanes, operand->type.lanes);
  for (Expr& operand : operands) operand = broadcast(operand, lanes);
  return call(kIntrinsic<kFunction>, ir::kUInt32.with_lanes(lanes), std::move(operands));
}

Expr word(Word value) { return constant(ir::kUInt32, value); }

Key cell_key(Type type, int position) { return key_of("cell", type, position); }

}  // namespace

Key key_of(std::string_view name, Type type, int64_t detail) {
  Word key = mix(mix(1, type.kind << 8 | type.bits), static_cast<Word>(detail));
  for (const char letter : name) key = mix(key, letter);
  return key | 1;
}

uint32_t draw(Key key, uint32_t position) { return mix(key, position); }

Expr lift(const Expr& value) {
  const Type type = value->type;
  if (value->op == ir::Op::Broadcast) return broadcast(lift(value->args[0]), type.lanes);
  if (type.kind != Type::Float && type.kind != Type::Int && type.bits < 32) return cast(type_for(type), value);
  const Type bits{Type::UInt, 64, type.lanes};
  const Expr wide = type.is_float() ? reinterpret(bits, cast(ir::kFloat64.with_lanes(type.lanes), value))
                                    : cast(bits, cast(ir::kInt64.with_lanes(type.lanes), value));
  const Expr low = cast(type_for(type), wide);
  const Expr high = cast(type_for(type), make(ir::Op::ShiftRight, {wide, constant(bits, 32)}));
  return type.is_float() ? apply<of_float>({low, high}) : apply<of_integer>({low, high, word(type.kind == Type::Int)});
}

Expr add(const Expr& a, const Expr& b) {
  // One reduction in place of two, for the step that most time is spent on.
  if (b->intrinsic == &kIntrinsic<times>) return apply<times_plus>({b->args[0], b->args[1], a});
  return apply<plus>({a, b});
}

Expr subtract(const Expr& a, const Expr& b) { return apply<minus>({a, b}); }
Expr multiply(const Expr& a, const Expr& b) { return apply<times>({a, b}); }
Expr invert(const Expr& a) { return apply<reciprocal>({a}); }
Expr choose(const Expr& condition, const Expr& a, const Expr& b) { return apply<chosen>({condition, a, b}); }

Expr hash(Key key, const Exprs& operands) {
  Expr state = word(key);
  for (const Expr& operand : operands) state = apply<mix>({state, operand});
  return state;
}

Expr convert(Key key, const Expr& a) { return apply<converted>({word(key), a}); }

Expr combine(Key key, const Expr& a, const Expr& b, const Expr& neutral, const Expr& other_neutral) {
  return apply<combined>({word(key), a, b, lift(neutral), lift(other_neutral)});
}

Expr split(Type type, const Expr& value, int position) {
  return apply<scramble>({word(cell_key(type, position)), value});
}

Expr join(Type type, const Exprs& cells) {
  Expr value = apply<unscramble>({word(cell_key(type, 0)), cells[0]});
  for (int position = 1; position < std::ssize(cells); ++position)
    value = apply<confirmed>({word(cell_key(type, position)), value, cells[position]});
  return value;
}

}  // namespace tir2cl::verify::field
