#pragma once

#include "frontend/script/value.h"

/// TVMScript's rules for types, which end in explicit casts and broadcasts. All of these throw ProgramError.
namespace tir2cl::frontend {

/// Reads a type's name.
Type named_type(std::string_view name, Location location);

/// Reads the inside of a string such as `"-inf"`.
double quoted_float(const std::string& text, Location location);

/// Checks that OpenCL has vectors of this length; one lane is a scalar.
int checked_lanes(int64_t lanes, Location location);

/// A bare integer is an int32 if it fits, and a bare float is a float32.
Expr to_expr(const Value& value, Location location);

/// A scalar integer.
Expr to_integer(const Value& value, Location location);

/// A scalar or a vector of bool.
Expr to_condition(const Value& value, Location location);
Expr to_scalar_condition(const Value& value, Location location);

/// An integer that is known now.
int64_t to_constant(const Value& value, Location location);

/// What `T.Cast` does.
Expr cast_to(Type type, const Value& value, Location location);

/// What a store or an annotation does: as `cast_to`, but a float never becomes an integer unasked.
Expr convert(Type type, const Value& value, Location location);

/// What `T.reinterpret` does.
Expr reinterpret_as(Type type, const Expr& value, Location location);

/// Brings operands to one type.
Exprs unify(std::span<const Value> values, Location location);

/// An operator from Add to Or. Folds nothing.
Expr operate(Op op, const Value& left, const Value& right, Location location);

/// `a - b`, if that is the same for all values of their variables.
std::optional<int64_t> constant_difference(const Expr& a, const Expr& b);
std::optional<int64_t> constant_value(const Expr& expr);

/// Whether the form of a scalar integer shows it to be a multiple of `factor`.
bool is_multiple(const Expr& expr, int64_t factor);

}  // namespace tir2cl::frontend
