#pragma once

#include "attention/form.h"
#include "verify/inputs/inputs.h"

namespace tir2cl::tune {

/// How much work made-up arguments give an attention.
struct Extents {
  int64_t sequences = 1;
  /// The rows and keys of all sequences, and the pages if keys lie in pages.
  int64_t tokens = 1, pages = 1;
  /// The value of each integer scalar that the operands depend on, such as whether to apply a rotary embedding.
  int64_t mode = 0;
};

/// Arguments for a function whose kernel is `attention`. What `options` does not settle is made up to fit: offsets
/// rise to the end of the tensor that they index, and a page table names each page once.
runtime::Arguments make_arguments(const ir::Function& function, const attention::Attention& attention,
                                  verify::InputOptions options, const Extents& extents);

/// The value of a condition on the host's sizes and scalars. One that depends on anything else counts as false.
bool holds_for(const ir::Expr& condition, const runtime::Bindings& bindings);

}  // namespace tir2cl::tune
