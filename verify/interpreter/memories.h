#pragma once

#include <unordered_map>

#include "verify/interpreter/launch.h"

namespace tir2cl::ir::interpreter {

/// The memories of one call. Those other than the parameters come into being when they are first used.
class Memories {
 public:
  /// `host` holds the variables that shapes may use, and is read when a layout is asked for.
  Memories(const Function& function, const Bindings& host);

  /// Throws InputError if the argument is too small.
  void bind(const Memory& parameter, const Argument& argument);
  /// Throws ProgramError for a memory that is too large.
  Layout layout(const Memory& memory) const;
  Allocation& allocation(const Memory& memory);
  /// Drops a memory's contents, as allocating it again does.
  void discard(const Memory& memory);

 private:
  struct Use {
    int narrowest_bits = 64;
    bool has_one_type = true;
  };

  const Bindings& host_;
  std::unordered_map<Memory, Use> uses_;
  std::unordered_map<Memory, Allocation> allocations_;
};

}  // namespace tir2cl::ir::interpreter
