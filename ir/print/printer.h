#pragma once

#include <string>

#include "ir/stmt.h"

namespace tir2cl::ir {

/// TVMScript that `frontend::parse` reads back as the same IR. Names that are in scope together are made distinct.
/// docs/input.md lists the few spellings that are ours and not TVM's.
std::string to_string(const Function& function);

/// These use, without declaring them, the names that they do not define.
std::string to_string(const Block& block);
std::string to_string(const Expr& expr);

}  // namespace tir2cl::ir
