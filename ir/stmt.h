#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "ir/expr.h"

namespace tir2cl::ir {

struct StmtNode;
using Stmt = std::shared_ptr<const StmtNode>;

/// Statements in order. A Let or an Alloc holds to the end of the block that it is in.
using Block = std::vector<Stmt>;

/// One of `blockIdx.x` to `threadIdx.z`.
struct ThreadTag {
  /// `threadIdx`, which counts within a work-group; otherwise `blockIdx`, which counts the groups.
  bool is_item = false;
  uint8_t dimension = 0;
  bool operator==(const ThreadTag&) const = default;
};

inline std::string to_string(ThreadTag tag) {
  return std::string(tag.is_item ? "threadIdx." : "blockIdx.") + "xyz"[tag.dimension];
}

/// Binds a variable, once.
struct Let {
  Var var;
  Expr value;
};

/// Brings a memory into being, with undefined contents. Shared memory is per group wherever this stands.
struct Alloc {
  Memory memory;
};

/// Indices are as for `load`, and `value` has the lanes of the last one. A lane that falls outside is dropped.
/// Lanes that store different values to one element are a race.
struct Store {
  Memory memory;
  Exprs indices;
  Expr value;
};

/// Evaluates an Atomic for its effect.
struct Evaluate {
  Expr value;
};

struct If {
  Expr condition;
  Block then_body;
  Block else_body;
};

/// Runs `body` for `var` = `min`, ..., `min + extent - 1`. All three have the same type.
struct For {
  enum Kind : uint8_t {
    Serial,
    /// These two mean the same as Serial.
    Unrolled,
    Vectorized,
    /// Inside a Kernel, the iterations advance together as work-items do. Elsewhere it means the same as Serial.
    VirtualThread,
  };
  Kind kind = Serial;
  Var var;
  Expr min;
  Expr extent;
  Block body;
};

struct While {
  Expr condition;
  Block body;
};

struct Jump {
  /// Return ends the work-item, or outside a kernel the function.
  enum Kind : uint8_t { Break, Continue, Return };
  Kind kind = Return;
};

struct Assert {
  Expr condition;
  std::string message;
};

/// Waits for the whole work-group.
struct Barrier {};

/// Combines `values` over the work-items of a group that differ only in `threads`. All of them get the results.
struct AllReduce {
  /// One step: given a partial result in `left` and another in `right`, `combined` is the new one.
  std::vector<Var> left, right;
  Exprs combined;
  /// What a work-item gives if its `condition` is false.
  Exprs identities;
  Exprs values;
  Expr condition;
  /// Loads that name the elements to write.
  Exprs results;
  /// Variables of the kernel's `threadIdx` axes. May be empty.
  std::vector<Var> threads;
};

/// A TensorIR block with reduce axes: runs `init` if every one of `axes` is zero, and then `body`.
/// The axes do not depend on the work-item: the front end turns a reduction across work-items into an AllReduce.
struct Reduction {
  Exprs axes;
  Block init;
  Block body;
};

/// One launch. Every work-item runs all of `body`, and those of a group advance together, statement by statement.
struct Kernel {
  struct Axis {
    ThreadTag tag;
    Var var;
    /// Has the variable's type, and is evaluated outside the kernel.
    Expr extent;
  };
  /// In order of first appearance, each tag at most once.
  std::vector<Axis> axes;
  Block body;
  /// Only the barriers that are written order shared memory, and no others are to be inserted.
  bool hand_threaded = false;
  /// Only for text that was already split: the kernel function's name, and its arguments in order.
  std::string name;
  std::vector<std::variant<Memory, Var>> arguments;
  /// In a model, the name of the call in the Relax function that this launch came from. Otherwise empty.
  std::string layer = {};
};

struct StmtNode {
  using Form =
      std::variant<Let, Alloc, Store, Evaluate, If, For, While, Jump, Assert, Barrier, AllReduce, Reduction, Kernel>;
  /// The position of `T` in `Form`.
  template <class T>
  static size_t form_of() {
    return Form(std::in_place_type<T>).index();
  }

  /// `make_stmt` derives these two. The forms are those of the statement and of all inside it.
  SmallSet<size_t, uint16_t> forms;
  Contents contents;
  Location location;
  Form form;

  /// The statement as a `T`, or null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&form);
  }
};

Stmt make_stmt(StmtNode::Form form, Location location = {});

/// A tensor or a scalar.
using Parameter = std::variant<Memory, Var>;

/// An entry point, with the functions that it calls inlined.
/// Outside its kernels, it holds only Let, Alloc, If, For, Assert and Jump, and reads no memory.
struct Function {
  std::string name;
  std::vector<Parameter> parameters;
  /// Symbolic sizes: the variables that are neither parameters nor bound in the body. Never negative.
  std::vector<Var> sizes;
  Block body;
  Location location;
};

}  // namespace tir2cl::ir
