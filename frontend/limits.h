#pragma once

#include <cstddef>

namespace tir2cl::frontend {

// Far above real dumps, and low enough to keep memory and the depth of recursion bounded. See docs/input.md.
inline constexpr size_t kMaxInputBytes = size_t{32} << 20;
inline constexpr size_t kMaxFunctions = 20'000;
/// Operators, brackets, commas and lines in all functions, which decide how much memory their text takes.
inline constexpr size_t kMaxInputMarks = 3'000'000;
inline constexpr size_t kMaxStatementTokens = 1'000'000;
inline constexpr size_t kMaxBracketDepth = 5'000;
inline constexpr size_t kMaxBlockDepth = 500;
/// Also of the script's constants that are defined by each other.
inline constexpr size_t kMaxCallDepth = 32;
/// For a shape, or a list that is kept as a value. The elements of a constant array are no such list.
inline constexpr size_t kMaxListLength = 64;
/// For a string that is kept as a value, the text of a script's constant, and a name in a Relax function.
inline constexpr size_t kMaxValueBytes = 1'000;
/// Bytes of text that calls may inline into all the entry points together.
inline constexpr size_t kMaxInlinedBytes = kMaxInputBytes;
/// For a Relax function: its calls, its parameters, and the tensors in one tuple.
inline constexpr size_t kMaxModelCalls = 10'000;
/// The operations in one size or scalar of a Relax function. Each use of it repeats them.
inline constexpr size_t kMaxModelScalarSize = 1'000;
/// These three hold for all the models of an input together. The first also bounds their parameters and launches.
inline constexpr size_t kMaxCallsOfAllModels = 100'000;
/// The text of the functions that models call, counted once for each call.
inline constexpr size_t kMaxModelBytes = size_t{64} << 20;
/// The operations that those calls expand to, with the sizes put in.
inline constexpr size_t kMaxModelOperations = 20'000'000;
/// Work on a function stops after this many.
inline constexpr size_t kMaxErrorsPerFunction = 20;

}  // namespace tir2cl::frontend
