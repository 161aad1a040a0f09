#pragma once

#include <variant>

#include "attention/form.h"

namespace tir2cl::attention {

/// A quick test of whether `raise` is worth its time: the launch has a loop that looks like one over keys.
bool may_be_attention(const ir::Stmt& launch);

/// Says what a hand-scheduled kernel computes, or else why it is not attention, as a clause that follows "since".
/// Every statement is accounted for, so the two are the same formula. Only the order of sums and products may differ.
std::variant<Attention, std::string> raise(const ir::Stmt& launch);

}  // namespace tir2cl::attention
