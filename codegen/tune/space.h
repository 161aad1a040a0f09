#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codegen/options.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// A setting for each knob of a space. Neighbouring settings give similar kernels.
using Knobs = std::vector<size_t>;

/// A family of kernels that should all compute what one kernel does.
class Space {
 public:
  virtual ~Space() = default;

  /// How many settings each knob has.
  virtual Knobs sizes() const = 0;
  /// Lower is likelier to be fast. Nothing for a kernel that is not worth building.
  virtual std::optional<double> estimate(const Knobs& knobs) const = 0;
  virtual ir::Kernel build(const Knobs& knobs) const = 0;
  /// For people.
  virtual std::string describe(const Knobs& knobs) const = 0;
};

/// What one kernel may become.
struct KernelSpaces {
  std::vector<std::shared_ptr<const Space>> spaces;
  /// So many of the first spaces rest on a formula that was guessed from a few outputs. The others only regroup.
  size_t guessed = 0;
  /// That formula leaves out products with a constant zero.
  bool drops_zero_terms = false;
};

/// One way to divide a function into kernels, and what each of those may become.
struct Variant {
  std::string name;
  /// Lowered and simplified.
  ir::Function function;
  /// For each kernel, in the order of `map_kernels`.
  std::vector<KernelSpaces> kernels;
  /// Which kernels could not be scheduled anew, and why.
  ir::Diagnostics notes;
};

/// With its producers fused, as it is, and with buffers for its temporary textures, where those differ.
/// `poll` is called often, and may throw.
std::vector<Variant> tuning_variants(const ir::Function& function, const Options& options,
                                     const std::function<void()>& poll);

/// A function whose kernels come from spaces, with its indices simplified and named for people to read.
ir::Function tidy(ir::Function function);

}  // namespace tir2cl::codegen
