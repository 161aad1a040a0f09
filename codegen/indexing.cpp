#include "codegen/indexing.h"

#include <cmath>

#include "ir/linear.h"

namespace tir2cl::codegen {

using namespace ir;

Expr identity_of(Op op, Type type) {
  const Interval all = Interval::of(type);
  switch (op) {
    case Op::Add:
    case Op::Or:
    case Op::BitOr:
    case Op::BitXor: return constant(type, 0);
    case Op::Mul:
    case Op::And: return constant(type, 1);
    case Op::BitAnd: return constant(type, -1);
    case Op::Min:
      return type.is_float() ? float_constant(type, HUGE_VAL) : constant(type, static_cast<int64_t>(all.high));
    case Op::Max:
      return type.is_float() ? float_constant(type, -HUGE_VAL) : constant(type, static_cast<int64_t>(all.low));
    default: return nullptr;
  }
}

}  // namespace tir2cl::codegen
