#pragma once

#include <cstddef>
#include <string>

#include "runtime/program.h"

namespace tir2cl::codegen {

struct HostOptions {
  /// The name by which the source includes the header.
  std::string header_name;
  /// Goes before each function's name.
  std::string prefix;
  /// Spare zero bytes after each buffer that the code allocates.
  size_t padding = 0;
  /// Adds a `main` that calls the only function on files.
  bool main = false;
  /// The constants come once from a file that `weights_file` wrote, and are no arguments of a call.
  bool loads_weights = false;
};

struct HostCode {
  std::string header;
  std::string source;
};

/// C99 that holds the program's kernels, and builds and launches its functions with nothing but OpenCL 1.2.
/// Throws InputError.
HostCode generate_host(const runtime::Program& program, const HostOptions& options);

}  // namespace tir2cl::codegen
