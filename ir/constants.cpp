#include "ir/constants.h"

#include <fmt/core.h>

#include "ir/walk.h"

namespace tir2cl::ir {

Function with_constants(Function function, const std::vector<size_t>& positions) {
  if (positions.empty()) return function;
  const std::unordered_set<Memory> written = written_memories(function.body);
  std::unordered_map<Memory, Memory> marked;
  for (const size_t position : positions) {
    auto* memory = std::get_if<Memory>(&function.parameters[position]);
    if (memory == nullptr) {
      throw ProgramError(function.location, fmt::format("`{}` is a scalar, and only a tensor can be a constant",
                                                        std::get<Var>(function.parameters[position])->name));
    }
    if (written.contains(*memory)) {
      throw ProgramError((*memory)->location, fmt::format("`{}` cannot be a constant, since `{}` writes it",
                                                          (*memory)->name, function.name));
    }
    if ((*memory)->is_constant) continue;
    MemoryNode node = **memory;
    node.is_constant = true;
    *memory = marked[*memory] = std::make_shared<const MemoryNode>(std::move(node));
  }
  function.body = replace_memories(function.body, marked);
  return map_kernels(std::move(function), [&](Kernel kernel, Location) {
    for (Parameter& argument : kernel.arguments) {
      const auto* memory = std::get_if<Memory>(&argument);
      if (memory != nullptr && marked.contains(*memory)) argument = marked.at(*memory);
    }
    return kernel;
  });
}

}  // namespace tir2cl::ir
