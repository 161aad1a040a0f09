#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frontend/relax/budget.h"
#include "frontend/script/unit.h"

namespace tir2cl::frontend::relax {

/// The bytes behind one or more tensors.
struct Data {
  enum Origin : uint8_t {
    /// A parameter of the Relax function, which has its `memory` from the start.
    Parameter,
    /// The result of a call.
    Computed,
    /// A constant that the printer put in `metadata`. Its type and shape are known only from its first use.
    Metadata,
    /// An `R.const`, which is one `value`.
    Literal,
  };
  Origin origin = Computed;
  std::string name;
  std::optional<ir::Type> type;
  Location location;
  ir::Memory memory;
  ir::Expr value;
  /// For Metadata, its position in the printer's list.
  size_t number = 0;
};

/// A view of all of a Data, in row-major order. A reshape gives another view of the same Data.
struct Tensor {
  /// A position in `Dataflow::data`.
  size_t data = 0;
  /// Nothing for a constant from the metadata, until an annotation or a reshape states it.
  std::optional<ir::Exprs> shape;
};

struct Argument {
  std::variant<Tensor, ir::Expr> value;
  Location location;
};

/// One `R.call_tir`.
struct Layer {
  /// As `ir::Kernel::layer`.
  std::string name;
  Unit* callee = nullptr;
  /// One for each of the callee's parameters, so the results are among them.
  std::vector<Argument> arguments;
  /// The positions of the arguments that the callee may write.
  std::vector<size_t> results;
  Location location;
};

/// A Relax function with its names, tuples and calls of other Relax functions resolved.
struct Dataflow {
  /// Has the function's own parameters and its sizes. Its body holds the assertions that relate the sizes.
  ir::Function function;
  std::vector<Data> data;
  std::vector<Layer> layers;
  std::vector<Argument> results;
};

/// Reads a Relax function. Gives nothing if it reported an error.
std::optional<Dataflow> read_dataflow(const Script& script, const Unit& unit, Budget& budget,
                                      ir::Diagnostics& diagnostics);

/// The model as one function, in which each callee's `result` is inlined. Gives nothing if a callee has no result, or
/// if it reported an error.
std::optional<ir::Function> link(Dataflow dataflow, Budget& budget, ir::Diagnostics& diagnostics);

}  // namespace tir2cl::frontend::relax
