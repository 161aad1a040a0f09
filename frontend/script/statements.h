#pragma once

#include "frontend/script/call.h"

namespace tir2cl::frontend {

/// Reads statements into the current scope. An error costs only its own statement.
void read_statements(Context& context, std::span<const Statement> statements);

/// Binds a name to a value, with a Let if it is a number. `annotation` is the value of its type, if it has one.
void define(Context& context, const Node& name, const Value& value, const Value& annotation = {});

/// The variable of a declaration such as `n = T.int32()`.
Expr declare_named(const Call& call, Type type);

/// Whether the statement only declares variables, as `m, n = T.int32(), T.int32()` does.
bool declares_variables(const Statement& statement);

}  // namespace tir2cl::frontend
