#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/diagnostic.h"
#include "ir/type.h"

namespace tir2cl::ir {

struct ExprNode;
struct Intrinsic;

/// An immutable, typed expression. Null only where a field says that it may be.
using Expr = std::shared_ptr<const ExprNode>;
using Exprs = std::vector<Expr>;

/// A variable is its address; the name is a hint, and need not be unique.
struct VarNode {
  std::string name;
  Type type;
  /// Grows in order of creation, so that variables can be sorted the same way in every run.
  uint64_t id = 0;
};
using Var = std::shared_ptr<const VarNode>;
Var make_var(std::string name, Type type = kInt32);

enum class Scope : uint8_t {
  Global,
  /// One copy per work-group.
  Shared,
  /// One copy per work-item, and per virtual thread if it is allocated inside one.
  Local,
  Constant,
  Texture,
};

/// The extents of a texture, in texels.
struct Image {
  Expr width, height, layers;
  /// Elements per texel: 1 or 4, or as many as fill 64 or 128 bits.
  int lanes = 4;
  /// An `image2d_array_t`, as from TVM 0.23. Otherwise `layers` is 1.
  bool is_array = false;
};

/// A parameter's tensor or an allocation. The front end resolves every alias to one of these.
struct MemoryNode {
  std::string name;
  /// Always a scalar type: 8 elements of `float16x4` are 32 of `float16`.
  Type type;
  Scope scope = Scope::Global;
  /// Row-major extents, each a scalar integer. Empty for a single element.
  Exprs shape;
  /// For Scope::Texture only, as is `texture_scope`, which is the scope's name in TVM.
  Image image;
  std::string texture_scope;
  /// For Scope::Constant only: one Const per element.
  Exprs values;
  Location location;
  /// For a handle parameter whose buffer has another name: that name, by which TVM sorts a kernel's arguments.
  std::string buffer_name;
  /// For a parameter: it holds the same values in every call, so work on it alone may be done once.
  bool is_constant = false;
};
using Memory = std::shared_ptr<const MemoryNode>;

/// Unless noted, all operands have the same type, and vector operations work lane by lane.
enum class Op : uint8_t {
  /// A scalar: `int_value` (wrapped to the type) or `float_value` (rounded to it).
  Const,
  Var,
  /// Reads `memory`; the operands are its indices, as described at `load`.
  Load,
  /// Converts each lane. Anything to bool is `!= 0`. Float to integer truncates and saturates, with NaN as 0;
  /// for a type of under 32 bits it does so to int32, and then wraps.
  Cast,
  /// The same bytes as another type; the lane count may change.
  Reinterpret,
  Add,
  Sub,
  Mul,
  /// Float division, or truncating integer division.
  Div,
  /// The remainder of truncating division, also for floats.
  Mod,
  FloorDiv,
  FloorMod,
  /// For floats, a NaN operand loses.
  Min,
  Max,
  /// The count is taken modulo the width. A signed right shift is arithmetic.
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitOr,
  BitXor,
  BitNot,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  /// Booleans only. On scalars the second operand is evaluated only if it is needed.
  And,
  Or,
  Not,
  /// Condition, true value, false value. The condition is scalar or has their lanes. Both values may be evaluated.
  Select,
  /// As Select, but the condition is scalar and only the chosen value is evaluated.
  IfThenElse,
  /// Scalar integers base and stride: base, base + stride, ...
  Ramp,
  Broadcast,
  /// One scalar operand per lane.
  Vector,
  /// A vector, and the scalar integer position of the lane to take.
  Lane,
  /// Applies `intrinsic`.
  Call,
  /// Updates one element of `memory` as `Atomic(int_value)` says, and gives its old value. The operands are the flat
  /// index, the value and, for CompareExchange, the value expected. Only the whole value of a Let or an Evaluate.
  Atomic,
};

enum class Atomic : uint8_t { Add, Sub, Min, Max, And, Or, Xor, Exchange, CompareExchange };

/// No expression is deeper, or has more nodes, so that recursive walks end and fit on a `parallel_for` stack.
inline constexpr uint32_t kMaxExprDepth = 20'000;
inline constexpr uint32_t kMaxExprSize = 1'000'000;

/// A set of the values of a small enumeration.
template <class T, class Word = uint8_t>
class SmallSet {
 public:
  void add(T value) { bits_ |= Word{1} << static_cast<int>(value); }
  void add(SmallSet more) { bits_ |= more.bits_; }
  bool contains(T value) const { return (bits_ >> static_cast<int>(value) & 1) != 0; }

 private:
  Word bits_ = 0;
};

/// What an expression or a statement holds at any depth. With it a pass can skip what does not concern it.
struct Contents {
  enum Trait : uint8_t { Call, AndOr, Float64, ManyIndices };
  /// Of the memories that it accesses.
  SmallSet<Scope> scopes;
  /// ManyIndices is an access to a buffer that has one index per axis.
  SmallSet<Trait> traits;

  void add(const Contents& more) {
    scopes.add(more.scopes);
    traits.add(more.traits);
  }
  void add_access(const MemoryNode& memory, size_t indices) {
    scopes.add(memory.scope);
    if (indices > 1 && memory.scope != Scope::Texture) traits.add(ManyIndices);
  }
};

/// What walks look at comes first, so that it shares a cache line.
struct ExprNode {
  Op op = Op::Const;
  Type type;

  // `make` derives these five.
  bool reads_memory = false;
  Contents contents;
  uint16_t depth = 1;
  uint32_t size = 1;
  /// Equal for expressions that are `equal`. It differs from run to run.
  uint32_t hash = 0;

  Location location;
  Exprs args;
  int64_t int_value = 0;
  double float_value = 0;
  Var var;
  Memory memory;
  const Intrinsic* intrinsic = nullptr;
};

/// Completes a node, or gives an equal one that was made lately. Throws ProgramError past the limits above.
/// Nothing here checks types: `verify` does.
Expr make(ExprNode node);

/// An operator from Add to IfThenElse, or Vector or Lane, whose type follows from its operands. Folds nothing.
Expr make(Op op, Exprs args, Location location = {});

/// `expr` with other operands of the same types, or itself if they are the same.
Expr with_args(const Expr& expr, Exprs args);

/// A constant of any type, broadcast if it is a vector type.
Expr constant(Type type, int64_t value);
Expr float_constant(Type type, double value);
inline Expr int32(int64_t value) { return constant(kInt32, value); }
inline Expr boolean(bool value) { return constant(kBool, value ? 1 : 0); }

Expr ref(const Var& var);

/// Reads from `memory`, with as many lanes as the last index has. Other indices are scalar. The forms are:
///  - one flat index, counted in elements of `element`, which may differ from the memory's own type;
///  - one index per axis of the memory's shape, flattened in row-major order, with the memory's own type;
///  - for a texture, always four: x, y, layer and channel.
/// A lane that falls outside the memory, or outside any axis of a texture, gives zero.
Expr load(const Memory& memory, Exprs indices, Type element, Location location = {});

/// These two return `value` itself where it already has the type or the lanes.
Expr cast(Type type, const Expr& value);
Expr broadcast(const Expr& value, int lanes);

Expr reinterpret(Type type, const Expr& value);
Expr ramp(const Expr& base, const Expr& stride, int lanes);
Expr call(const Intrinsic& intrinsic, Type type, Exprs args, Location location = {});

/// The value of a scalar integer or boolean constant.
std::optional<int64_t> as_int(const Expr& expr);

/// Whether this is a constant, or a broadcast one, with that value. Negative zero is not zero.
bool is_constant(const Expr& expr, int64_t value);

/// Same structure, variables and memories. Locations do not count.
bool equal(const Expr& a, const Expr& b);
bool equal(const Exprs& a, const Exprs& b);

struct ExprHash {
  size_t operator()(const Expr& expr) const { return expr->hash; }
};
struct ExprEqual {
  bool operator()(const Expr& a, const Expr& b) const { return equal(a, b); }
};

constexpr bool is_comparison(Op op) { return op >= Op::Equal && op <= Op::GreaterEqual; }

}  // namespace tir2cl::ir
