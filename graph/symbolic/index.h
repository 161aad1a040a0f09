#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/analysis/linear.h"

/// Integer arithmetic on loop counters and symbolic sizes, in a form in which equal values mostly look the same.
///
/// An index is a polynomial, in exact integers. A remainder is written with its quotient, as `x - x // 8 * 8`, so that
/// the pieces of a split counter cancel by addition alone, however TVM's simplifier has spelled them.
namespace tir2cl::graph::symbolic {

/// Thrown where a kernel or a rewrite has no form as stages. The reason is a clause that follows "since".
struct Refusal {
  std::string reason;
};

struct AtomNode;
/// Atoms are interned, so equal ones have one address. They live as long as the current `Workspace`.
using Atom = const AtomNode*;
using Atoms = std::vector<Atom>;

/// A constant plus multiples of atoms. Arithmetic that passes 64 bits throws Refusal.
struct Index {
  struct Term {
    Atom atom = nullptr;
    int64_t factor = 1;
    bool operator==(const Term&) const = default;
  };

  Index(int64_t constant = 0) : constant(constant) {}
  static Index of(Atom atom, int64_t factor = 1);

  bool operator==(const Index&) const = default;
  bool is_constant() const { return terms.empty(); }
  /// Whether it uses no counter, and so has one value in the whole kernel.
  bool is_uniform() const { return counter_mask() == 0; }
  bool uses(Atom counter) const;
  /// The union of the atoms' masks.
  uint64_t counter_mask() const;
  size_t hash() const;
  /// Adds `other * factor`.
  Index& add(const Index& other, int64_t factor = 1);

  /// Distinct atoms with non-zero factors, the oldest first.
  std::vector<Term> terms;
  int64_t constant = 0;
};
using Indices = std::vector<Index>;

struct IndexHash {
  size_t operator()(const Index& index) const { return index.hash(); }
};

struct AtomNode {
  enum Kind : uint8_t {
    /// `expr`, an integer that the host knows.
    Symbol,
    /// Counts from 0 to below `left`, which is uniform.
    Counter,
    /// `left // right`, where `right` is uniform and positive.
    Quotient,
    /// The lesser of `left` and `right`.
    Min,
    /// The product of `factors`, which are sorted and are no products.
    Product,
  };
  Kind kind = Symbol;
  Index left, right;
  Atoms factors;
  ir::Expr expr;
  ir::Interval range;
  /// Grows in order of creation, so an atom's parts are older than the atom.
  uint32_t id = 0;
  /// One of 64 bits for each counter inside, for ruling counters out quickly.
  uint64_t counter_mask = 0;
};

/// Owns the atoms that this thread makes while it lives, and limits the work that is spent on them.
class Workspace {
 public:
  /// `poll` is called now and then, and may throw.
  explicit Workspace(std::function<void()> poll = {});
  Workspace(const Workspace&) = delete;
  ~Workspace();

  /// The atom that equals `node`, which is added if there is none. Every counter is a new one.
  static Atom intern(AtomNode node);

  /// Counts one step of work. Throws Refusal past the limit.
  static void spend();

 private:
  std::function<void()> poll_;
  std::deque<AtomNode> atoms_;
  std::unordered_multimap<size_t, Atom> by_hash_;
  uint64_t steps_ = 0;
  Workspace* outer_;
};

Atom make_counter(const Index& extent);
inline const Index& extent_of(Atom counter) { return counter->left; }
Index make_symbol(const ir::Expr& expr, ir::Interval range);

inline Index operator+(Index a, const Index& b) { return std::move(a.add(b)); }
inline Index operator-(Index a, const Index& b) { return std::move(a.add(b, -1)); }
inline Index operator-(const Index& a) { return Index() - a; }
Index operator*(const Index& a, const Index& b);

/// An index as `quotient * divisor + rest`.
struct Division {
  Index quotient, rest;
};

/// Takes out the terms that are multiples of `divisor`. For a constant divisor, the rest's constant is from 0 to below
/// it.
Division take_multiples(const Index& dividend, const Index& divisor);

/// The quotient, if the division of polynomials leaves nothing.
std::optional<Index> exact_quotient(const Index& dividend, const Index& divisor);

/// What `atom` is multiplied by in `index`. Where the atom stands inside another, it does not count.
inline Index stride_of(const Index& index, Atom atom) { return take_multiples(index, Index::of(atom)).quotient; }

/// Calls `function` on every atom at any depth, parts first. The extents of counters are left out.
void visit_atoms(const Index& index, const std::function<void(Atom)>& function);

/// Bounds from adding up the ranges of the atoms.
ir::Interval rough_range(const Index& index);

/// A number by which to sort strides: the magnitude when every symbol is large.
double typical_magnitude(const Index& index);

}  // namespace tir2cl::graph::symbolic
