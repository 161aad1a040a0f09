#pragma once

#include <optional>
#include <variant>

#include "frontend/syntax/syntax.h"
#include "ir/stmt.h"

namespace tir2cl::frontend {

using ir::Expr;
using ir::Exprs;
using ir::Op;
using ir::Type;

/// What a pointer variable stands for. Aliases may be declared before it is allocated, so they share this.
struct PointerStorage {
  std::string name;
  /// As in `global.texture`.
  std::string scope;
  /// The type that a `T.handle` names, if it names one.
  std::optional<Type> pointee;
  bool is_parameter = false;
  /// Made by a `T.handle` line, so that an allocation to its name fills it in.
  bool is_declared = false;
  /// Null until it is allocated, or a parameter's shape is known.
  ir::Memory memory;
  /// Those of the buffer that made `memory`, if its axes are the memory's.
  Exprs shape, strides;
};

struct Buffer;
using View = std::shared_ptr<const Buffer>;

/// One way of looking at a PointerStorage.
struct Buffer {
  enum Form : uint8_t {
    Array,
    /// Has no shape, and takes one index.
    Pointer,
    /// Has one element, which its name alone reads and writes.
    Scalar,
  };
  Form form = Array;
  std::shared_ptr<PointerStorage> storage;
  /// May be a vector.
  Type type = ir::kFloat32;
  Exprs shape;
  /// In elements of `type`. Empty if the buffer is compact.
  Exprs strides;
  /// In scalars. Null for none.
  Expr offset;
  /// For a region of another buffer: that buffer, which is no region, and where on each of its axes the region starts.
  View parent;
  Exprs origin;
};

inline View share(Buffer buffer) { return std::make_shared<const Buffer>(std::move(buffer)); }

/// A name from `T.env_thread`.
struct ThreadName {
  std::string tag;
};

/// A texture that is allocated once it is bound to something that names its element type.
struct NewTexture {
  std::string scope;
  /// Width and height, and for an image array the layers.
  Exprs extents;
  int64_t texel_bits = 0;
};

/// Stands for a name whose definition had an error, so that its uses report no more.
struct Poison {};

/// What a Python expression gives. A bare number has no type until it meets one.
struct Value : std::variant<std::monostate, int64_t, double, Expr, std::string, Type, View, std::vector<Value>,
                            ThreadName, std::shared_ptr<const NewTexture>, Poison> {
  using variant::variant;

  /// The value as a `T`, or null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(this);
  }
  bool is_literal() const { return as<int64_t>() != nullptr || as<double>() != nullptr; }
  bool is_number() const { return is_literal() || as<Expr>() != nullptr; }
  bool is_none() const { return index() == 0; }
};
using Values = std::vector<Value>;

/// An error that says "expected WANTED, but found a buffer", or whatever `found` is.
ProgramError mismatch(Location location, std::string_view wanted, const Value& found);

}  // namespace tir2cl::frontend
