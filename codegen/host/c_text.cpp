#include "codegen/host/c_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/c_string.h"
#include "runtime/opencl/memory.h"
#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::codegen {

using namespace runtime;

namespace {

using enum SizeExpr::Op;

/// How C writes an operator, with `{}` for each operand. Truth values are cast, so that no compiler finds their mixing
/// with numbers suspect.
std::string_view pattern_of(SizeExpr::Op op) {
  // clang-format off
  switch (op) {
    case Add: return "t2c_add(d, {}, {})";
    case Sub: return "t2c_sub(d, {}, {})";
    case Mul: return "t2c_mul(d, {}, {})";
    case FloorDiv: return "t2c_floordiv(d, {}, {})";
    case FloorMod: return "t2c_floormod(d, {}, {})";
    case Div: return "t2c_div(d, {}, {})";
    case Mod: return "t2c_mod(d, {}, {})";
    case Min: return "t2c_min({}, {})";
    case Max: return "t2c_max({}, {})";
    case Shl: return "t2c_shl(d, {}, {})";
    case Shr: return "t2c_shr(d, {}, {})";
    case BitAnd: return "({} & {})";
    case BitOr: return "({} | {})";
    case BitXor: return "({} ^ {})";
    case Eq: return "(int64_t)({} == {})";
    case Ne: return "(int64_t)({} != {})";
    case Lt: return "(int64_t)({} < {})";
    case Le: return "(int64_t)({} <= {})";
    case Gt: return "(int64_t)({} > {})";
    case Ge: return "(int64_t)({} >= {})";
    case And: return "(int64_t)({} != 0 && {} != 0)";
    case Or: return "(int64_t)({} != 0 || {} != 0)";
    case Not: return "(int64_t)({} == 0)";
    case Select: return "({} != 0 ? {} : {})";
    default: return "t2c_ceil_log2({})";
  }
  // clang-format on
}

const CVariable& look_up(const std::string& name, const CScope& scope) {
  const auto found = scope.find(name);
  if (found == scope.end()) throw InputError(fmt::format("the plan uses `{}` where it has no value", name));
  return found->second;
}

/// The variable as a number that C can compute with.
std::string read(const CVariable& variable) {
  return variable.dtype == DType::Float16 ? fmt::format("t2c_widen({})", variable.identifier) : variable.identifier;
}

std::string literal_arg(std::string_view type, std::string_view value) {
  return fmt::format("{{sizeof({0}), &({0}){{{1}}}}}", type, value);
}

}  // namespace

std::string_view c_type(DType dtype) {
  // In the order of the enumeration.
  constexpr std::array<std::string_view, 12> kTypes{"uint8_t",  "int8_t",   "int16_t",  "int32_t", "int64_t", "uint8_t",
                                                    "uint16_t", "uint32_t", "uint64_t", "cl_half", "float",   "double"};
  return kTypes.at(static_cast<size_t>(dtype));
}

std::string CNames::fresh(std::string_view wanted) {
  std::string base(wanted);
  std::replace_if(
      base.begin(), base.end(), [](char c) { return !is_word_character(c); }, '_');
  if (!is_identifier(base) || base.starts_with('_')) base.insert(0, "f");
  std::string name = base;
  for (size_t number = taken_.size(); !taken_.insert(name).second; ++number) name = fmt::format("{}_{}", base, number);
  return name;
}

std::string c_expr(const SizeExpr& expr, const CScope& scope) {
  if (expr.op == Number) return expr.number == INT64_MIN ? "INT64_MIN" : std::to_string(expr.number);
  if (expr.op == Name) {
    const CVariable& variable = look_up(expr.name, scope);
    return variable.dtype == DType::Int64 ? variable.identifier : "(int64_t)" + read(variable);
  }
  std::array<std::string, 3> operands;
  for (size_t index = 0; index < expr.operands.size(); ++index)
    operands.at(index) = c_expr(expr.operands[index], scope);
  return fmt::format(fmt::runtime(pattern_of(expr.op)), operands[0], operands[1], operands[2]);
}

std::string c_value_arg(const ValueArg& arg, const CScope& scope) {
  const auto* expr = std::get_if<SizeExpr>(&arg.value);
  if (expr == nullptr || expr->op == Number) {
    const Scalar value = expr != nullptr ? Scalar::from_integer(arg.dtype, expr->number)
                                         : Scalar::from_double(arg.dtype, std::get<double>(arg.value));
    if (is_signed_integer(arg.dtype)) return literal_arg(c_type(arg.dtype), c_expr(value.to_integer(), scope));
    return literal_arg(fmt::format("uint{}_t", 8 * byte_size(arg.dtype)),
                       fmt::format("{:#x}u /* {} */", value.bits, to_string(value)));
  }
  const CVariable* variable = expr->op == Name ? &look_up(expr->name, scope) : nullptr;
  if (variable != nullptr && variable->dtype == arg.dtype)
    return fmt::format("{{sizeof {0}, &{0}}}", variable->identifier);
  if (arg.dtype == DType::Float16)
    throw InputError(fmt::format("C99 cannot compute `{}` as a float16", to_string(*expr)));
  const std::string value = variable != nullptr ? read(*variable) : c_expr(*expr, scope);
  return literal_arg(c_type(arg.dtype),
                     arg.dtype == DType::Bool ? value + " != 0" : fmt::format("({}){}", c_type(arg.dtype), value));
}

std::string c_elements(const Variable& variable, const CScope& scope) {
  std::string count = "1";
  for (const SizeExpr& extent : variable.shape)
    count = fmt::format("t2c_times(d, {}, {})", count, c_expr(extent, scope));
  return count;
}

std::string c_layout(const Variable& variable, const CScope& scope, size_t padding) {
  const std::string tensor = fmt::format("{}, {}", c_elements(variable, scope), byte_size(variable.dtype));
  if (!variable.is_image())
    return fmt::format("{{{}, CL_MEM_OBJECT_BUFFER, {}, {}, 0, 0, 1, {{0}}}}", c_string(variable.name), tensor,
                       padding);
  const DType channel = variable.texel.value_or(variable.dtype);
  return fmt::format("{{{}, CL_MEM_OBJECT_IMAGE2D{}, {}, 0, {}, {}, {}, {{{}}}}}", c_string(variable.name),
                     variable.memory == MemoryKind::Image2DArray ? "_ARRAY" : "", tensor,
                     opencl::channel_type_name(channel), byte_size(channel), 4 / variable.lanes,
                     join(variable.image, ", ", [&](const SizeExpr& extent) { return c_expr(extent, scope); }));
}

}  // namespace tir2cl::codegen
