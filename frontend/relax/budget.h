#pragma once

#include <fmt/core.h>

#include <array>

#include "frontend/limits.h"
#include "ir/diagnostic.h"

namespace tir2cl::frontend::relax {

/// Counts what all the models of one input expand to. Calls let a short text stand for a huge program, so the limits
/// on the text alone bound neither time nor memory.
class Budget {
 public:
  enum Item : uint8_t { Calls, Parameters, Launches, Bytes, Operations };

  /// Throws ProgramError once any limit is passed.
  void spend(Item item, size_t amount, ir::Location location) {
    accounts_[item].spent += amount;
    for (const auto& [limit, unit, spent] : accounts_) {
      if (spent <= limit) continue;
      throw ir::ProgramError(
          location, fmt::format("the models of this input are too large: the limit is {} {} in all", limit, unit),
          "if there are several, `--function NAME` compiles one");
    }
  }

 private:
  struct Account {
    size_t limit;
    const char* unit;
    size_t spent = 0;
  };
  std::array<Account, Operations + 1> accounts_{{{kMaxCallsOfAllModels, "calls"},
                                                 {kMaxCallsOfAllModels, "parameters"},
                                                 {kMaxCallsOfAllModels, "launches"},
                                                 {kMaxModelBytes, "bytes of text in calls"},
                                                 {kMaxModelOperations, "operations"}}};
};

}  // namespace tir2cl::frontend::relax
