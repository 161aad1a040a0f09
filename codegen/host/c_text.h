#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "runtime/plan/plan.h"

// The pieces of C that stand for a plan's names, strings and values. No text of the input becomes code.
namespace tir2cl::codegen {

/// As in `cl_half`.
std::string_view c_type(runtime::DType dtype);

/// Hands out identifiers that are all different.
class CNames {
 public:
  /// `wanted`, with anything that C would not take replaced, and a number added if need be.
  std::string fresh(std::string_view wanted);

 private:
  std::set<std::string> taken_;
};

/// The C variable that stands for a name of the plan. A size or a host variable is an `int64`.
struct CVariable {
  std::string identifier;
  runtime::DType dtype = runtime::DType::Int64;
};

using CScope = std::map<std::string, CVariable>;

/// An expression of type `int64_t`. An overflow or a division by zero fails the `t2c_device *d` of the code around it.
std::string c_expr(const runtime::SizeExpr& expr, const CScope& scope);

/// A `t2c_arg` for a value that a kernel takes.
std::string c_value_arg(const runtime::ValueArg& arg, const CScope& scope);

/// A `t2c_layout`'s initialiser.
std::string c_layout(const runtime::Variable& variable, const CScope& scope, size_t padding);

/// The number of elements of a tensor.
std::string c_elements(const runtime::Variable& variable, const CScope& scope);

}  // namespace tir2cl::codegen
