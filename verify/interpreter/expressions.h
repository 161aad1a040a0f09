#pragma once

#include <unordered_map>
#include <utility>

#include "verify/interpreter/arithmetic.h"
#include "verify/interpreter/effects.h"

namespace tir2cl::ir::interpreter {

/// Turns expressions, and the accesses in them, into instructions. An expression gives one Value for each of its lanes.
class ExprTranslator {
 public:
  /// `host` holds the variables that are bound outside the launch, as constants.
  ExprTranslator(Launch& launch, const Bindings& host, uint64_t rounding_seed);

  Values translate(const Expr& expr);
  Value scalar(const Expr& expr) { return translate(expr)[0]; }
  Expr as_constant(Type type, const Values& values) const;

 protected:
  /// Sets a variable for the rest of a C++ scope.
  template <class T>
  class Scoped {
   public:
    Scoped(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, value)) {}
    Scoped(const Scoped&) = delete;
    Scoped& operator=(const Scoped&) = delete;
    ~Scoped() { variable_ = saved_; }

   private:
    T& variable_;
    T saved_;
  };

  uint32_t add_site(Site site);
  /// Makes `region` the place of its memory.
  void add_region(Region region);
  /// Has a region's copies be one for each virtual thread of the loops that are open now.
  void set_copies(uint32_t region);
  Values load(const Memory& memory, const Exprs& indices, Type type, Location location);
  /// A load stands in for an identical one later in its scope. This ends that for the region's loads so far.
  void forget_loads(uint32_t region);
  void store(const Memory& memory, const Exprs& indices, Type type, const Values& values, Location location);
  /// Runs `operation` on the mask of the active lanes where `condition` holds.
  void report_if(const Operation& operation, Value condition, Site site);

  Launch& launch_;
  const Bindings& host_;
  Builder builder_;
  Arithmetic math_;
  std::unordered_map<Var, Values> variables_;
  std::unordered_map<Memory, uint32_t> regions_;
  /// The lanes that are active.
  Value mask_;
  Value lane_number_;
  /// The product of the extents of the open loops over virtual threads.
  int64_t virtual_threads_ = 1;

 private:
  /// An access, down to its cells.
  struct Place {
    uint32_t region = 0;
    uint32_t site = 0;
    Values indices;
  };
  struct Copies {
    /// For each lane, the first cell of its copy.
    Value first_cell{};
    bool one_per_lane = false;
  };

  Values variable(const ExprNode& node);
  Values binary(const ExprNode& node);
  Values choice(const ExprNode& node);
  Values guarded(const Expr& expr, Value condition);
  Values call(const ExprNode& node);
  Value lane(const ExprNode& node);
  Value atomic(const ExprNode& node);

  Place locate(const Memory& memory, const Exprs& indices, Type element, Site site, bool is_store);
  void begin_store(uint32_t region);
  /// Reports two lanes of a vector that store different `cells`, compared as `bits`, to one place.
  void report_collisions(const Place& place, const Values& cells, Type bits);
  Values texel_indices(const Exprs& indices, uint32_t site, bool is_store);
  Values flat_indices(const Layout& layout, const Exprs& indices);
  Value to_index(Type type, Value value);
  effects::Addressing addressing(const Place& place, Value index) const;
  Values operands(const Place& place, Value index);
  /// The first lane of those that do the same as each, since their virtual threads' loops are not open.
  Value first_replica();

  std::vector<Copies> copies_;
  /// By region and then by line, the key that loads share until the region's contents may have changed.
  std::unordered_map<uint32_t, std::unordered_map<uint32_t, uint32_t>> load_keys_;
  uint32_t key_count_ = 0;
};

}  // namespace tir2cl::ir::interpreter
