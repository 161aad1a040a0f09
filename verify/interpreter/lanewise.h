#pragma once

#include <type_traits>
#include <utility>

#include "verify/interpreter/bytecode.h"

/// Makes an Operation of a function on one lane. The loop over lanes becomes vector code at -O3.
namespace tir2cl::ir::interpreter {

template <class F, class Result, class... Args>
void map_columns(size_t count, Result* __restrict result, const Args* __restrict... args) {
  for (size_t lane = 0; lane < count; ++lane) result[lane] = F()(args[lane]...);
}

template <class F, class Result, class... Args>
void map_registers(const Instruction& instruction, Frame& frame) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    map_columns<F>(instruction.count(frame), frame.column<Result>(instruction.result),
                   frame.column<Args>(instruction.operands[kIndex])...);
  }
  (std::index_sequence_for<Args...>());
}

/// The operation that applies the stateless `F` to each lane.
template <class... Args, class F>
Operation lanewise(F /*function*/) {
  using Returned = std::invoke_result_t<F, Args...>;
  using Result = std::conditional_t<std::is_same_v<Returned, bool>, uint32_t, Returned>;
  return {vectorized<map_registers<F, Result, Args...>>(), sizeof(Result) == 8};
}

}  // namespace tir2cl::ir::interpreter
