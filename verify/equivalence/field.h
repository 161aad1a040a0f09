#pragma once

#include <cstdint>
#include <string_view>

#include "ir/expr.h"

/// The values of the exact test: elements of a prime field, held as `uint32`. Such an element is a *fingerprint* of the
/// formula that gave it. Sums and products are the field's own, so they are exact in any order. Every other function
/// is a keyed hash, which obeys no law but that equal operands give equal results.
///
/// The functions that take expressions build IR, lane by lane, for the reference interpreter to run.
namespace tir2cl::verify::field {

/// A safe prime of which 2 is a primitive root, so that no two powers of two that a float can hold are equal.
inline constexpr uint32_t kPrime = 0xFFFF'FFFFU - 20'476;

/// Tells hashed functions apart. It is never 0.
using Key = uint32_t;
Key key_of(std::string_view name, ir::Type type = {}, int64_t detail = 0);

/// The type that holds the fingerprints of a value of `type`.
constexpr ir::Type type_for(ir::Type type) { return ir::kUInt32.with_lanes(type.lanes); }

/// A pseudo-random element: the fingerprint of the input element at `position`.
uint32_t draw(Key key, uint32_t position);

/// The number that an ordinary expression evaluates to, as an element. A float is an exact fraction.
ir::Expr lift(const ir::Expr& value);

ir::Expr add(const ir::Expr& a, const ir::Expr& b);
ir::Expr subtract(const ir::Expr& a, const ir::Expr& b);
ir::Expr multiply(const ir::Expr& a, const ir::Expr& b);
/// The true inverse, which is slow. That of 0 is a value of its own.
ir::Expr invert(const ir::Expr& a);

/// `b + condition * (a - b)`.
ir::Expr choose(const ir::Expr& condition, const ir::Expr& a, const ir::Expr& b);

ir::Expr hash(Key key, const ir::Exprs& operands);
/// A hash that leaves 0 to 127 as they are, as every conversion between types does.
ir::Expr convert(Key key, const ir::Expr& a);
/// A commutative and associative operation that is unrelated to sums and products, such as a maximum.
/// The two ordinary constants are its neutral elements.
ir::Expr combine(Key key, const ir::Expr& a, const ir::Expr& b, const ir::Expr& neutral, const ir::Expr& other_neutral);

/// The cell at `position` of those that a value of `type` covers, when memory is viewed in narrower pieces.
ir::Expr split(ir::Type type, const ir::Expr& value, int position);
/// The value that `split` gave these cells of; or, for any other cells, a hash of them.
ir::Expr join(ir::Type type, const ir::Exprs& cells);

}  // namespace tir2cl::verify::field
