#pragma once

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// Throws ProgramError at a read of a global temporary that comes before every write of it:
///
///   total = T.decl_buffer((8,), "float32")
///   for k in range(4):
///       total[i] = total[i] + A[i, k]    # nothing has set `total`
///
/// A temporary holds whatever an earlier call or another temporary left there. Fresh memory is often zero, so such a
/// function would seem right on its first call. This looks at whole temporaries; the interpreter finds single elements.
void refuse_unwritten_temporaries(const ir::Function& function);

}  // namespace tir2cl::codegen
