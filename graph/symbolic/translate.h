#pragma once

#include "graph/symbolic/context.h"
#include "ir/analysis/facts.h"

namespace tir2cl::graph::symbolic {

/// What the host knows where a kernel or a stage stands.
struct Host {
  explicit Host(const ir::Function& signature);

  /// Takes note of a statement that comes before, if it is a let.
  void learn(const ir::Stmt& stmt);

  ir::Facts ranges;
  std::unordered_map<ir::Var, ir::Expr> lets;
};

/// Turns expressions of the IR into formulas, one lane at a time.
class Translator {
 public:
  explicit Translator(const Host& host) : host_(host) {}
  virtual ~Translator() = default;

  /// The value of one lane of `expr`. A scalar is its own every lane.
  Formula translate(const ir::Expr& expr, const Index& lane, const Context& context);

  /// A scalar integer that reads no memory, as an index; or nothing if it may wrap.
  std::optional<Index> to_index(const ir::Expr& expr, const Context& context);

  /// The indices of an access as a load has them: flattened into one for a buffer, unless they depend on data.
  Formulas translate_indices(const ir::Memory& memory, const ir::Exprs& indices, const Index& lane,
                             const Context& context);

  /// The translated indices of an access as numbers, unless they depend on data or could not be flattened.
  std::optional<Indices> as_element(const ir::Memory& memory, const Formulas& indices) const;

  /// Whether an element of `type` lies inside the memory. Throws Refusal if its size is not index arithmetic.
  Formula is_inside(const ir::Memory& memory, ir::Type type, const Indices& element);

  /// Gives a variable its value. For a vector, `lane` is the counter in `value` that picks the lane.
  void bind(const ir::Var& var, Formula value, Atom lane = nullptr) { bound_[var] = {std::move(value), lane}; }

  /// Whether arithmetic on symbolic sizes was done in 64 bits anywhere, so that it may need them.
  bool saw_wide_sizes() const { return saw_wide_sizes_; }

 protected:
  /// The value of `load`, which by default is that load.
  virtual Formula read(Formula load, const Context& /*context*/) { return load; }

  /// Whether accesses to a buffer keep one index for each of its axes.
  virtual bool keeps_axes(const ir::Memory& /*memory*/) const { return false; }

  /// One of `options`, as `position` says.
  virtual Formula pick(const Index& position, const Formulas& options);

 private:
  struct Binding {
    Formula value;
    Atom lane = nullptr;
  };

  Formula variable(const ir::Expr& expr, const Index& lane);
  Formula compound(const ir::Expr& expr, const Index& lane, const Context& context);
  bool is_known_to_host(const ir::Expr& expr) const;

  const Host& host_;
  std::unordered_map<ir::Var, Binding> bound_;
  bool saw_wide_sizes_ = false;
};

/// The indices of an access, if all are numbers.
std::optional<Indices> as_indices(const Formulas& formulas);

}  // namespace tir2cl::graph::symbolic
