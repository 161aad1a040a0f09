#pragma once

#include "codegen/target.h"
#include "ir/diagnostic.h"

namespace tir2cl::codegen {

struct Options {
  Target target = adreno();
  /// 0 is literal, 1 tidies inside each kernel, and 2 may also fuse and regroup. At 3, schedule/ comes first.
  int level = 1;
  /// Keeps TVM's kernels, names, argument order and launch sizes, so that the output can replace TVM's.
  bool keep_launches = false;
  /// Adds a note for each thing that the optimiser does.
  bool explain = false;
  /// TVM allocates the images, so they may be larger than their textures, and image arrays hold floats.
  bool tvm_memory = false;
  /// Runs `ir::verify` after every pass, as the tests do.
  bool verifies_passes = false;
  /// Stores the `float32` temporaries of a function that is scheduled anew as `float16`, and multiplies in that type.
  bool float16 = false;

  bool uses_tvm_memory() const { return tvm_memory || keep_launches; }
};

/// What every pass may need: the options, and somewhere to put warnings and notes. Errors are thrown.
struct Context {
  const Options& options;
  ir::Diagnostics& diagnostics;

  /// These drop a repeat of the last messages at the same place, which unrolling would give.
  void warn(ir::Location location, std::string text, std::string help = {}) const;
  void explain(ir::Location location, std::string text) const;
};

}  // namespace tir2cl::codegen
