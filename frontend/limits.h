#pragma once

#include <cstddef>

namespace tir2cl::frontend {

// Far above real dumps, and low enough to keep memory and the depth of recursion bounded. See docs/input.md.
inline constexpr size_t kMaxInputBytes = size_t{32} << 20;
inline constexpr size_t kMaxStatementTokens = 1'000'000;
inline constexpr size_t kMaxBracketDepth = 5'000;
inline constexpr size_t kMaxBlockDepth = 500;
inline constexpr size_t kMaxCallDepth = 32;
/// Bytes of text that calls may inline into one entry point.
inline constexpr size_t kMaxInlinedBytes = kMaxInputBytes;
/// Work on a function stops after this many.
inline constexpr size_t kMaxErrorsPerFunction = 20;

}  // namespace tir2cl::frontend
