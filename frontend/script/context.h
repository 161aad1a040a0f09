#pragma once

#include <array>
#include <functional>
#include <utility>

#include "frontend/script/unit.h"
#include "frontend/script/value.h"

namespace tir2cl::frontend {

/// Gives a statement up because of an error that was reported already.
struct AlreadyReported {};

/// The names that are in scope in one function.
class Names {
 public:
  /// The result lasts until the next change.
  const Value* find(std::string_view name) const;
  /// Whether the name was bound outside the innermost scope.
  bool is_outer(std::string_view name) const;
  void bind(std::string_view name, Value value);
  void enter() { marks_.push_back(bindings_.size()); }
  void leave();
  /// The error for a name that `find` does not know.
  ProgramError unknown(const Node& name) const;

 private:
  static constexpr size_t kNone = -1;
  struct Binding {
    Value value;
    size_t* latest;
    size_t hidden;
  };
  /// Every name that was ever bound, with its place in `bindings_` or kNone.
  std::unordered_map<std::string_view, size_t> latest_;
  std::vector<Binding> bindings_;
  std::vector<size_t> marks_;
};

/// A scope for names alone, which lasts as long as this does.
class NameScope {
 public:
  explicit NameScope(Names& names) : names_(names) { names.enter(); }
  NameScope(const NameScope&) = delete;
  ~NameScope() { names_.leave(); }

 private:
  Names& names_;
};

/// A Kernel that is being read.
struct KernelDraft {
  ir::Kernel kernel;
  /// Axes that a `T.env_thread` name reached before any launch, with the place.
  std::vector<std::pair<ir::Kernel::Axis, Location>> awaited;
  /// The condition around each launch's body, and its axis. It stays only if another launch has a larger extent.
  std::unordered_map<Expr, ir::ThreadTag> guards;
  /// All that are bound inside it.
  std::unordered_set<ir::Var> variables;
  /// The extents that a packed call passed.
  std::vector<std::pair<std::string, Expr>> launch_extents;
  bool needs_barriers = false;
  /// It is scheduled TensorIR: it starts with a `T.thread_binding` loop, and holds nothing that only lowering writes.
  bool is_scheduled = false;
};

/// A TensorIR block that is being read.
struct BlockDraft {
  Exprs reduce_axes;
  Expr predicate;
  std::optional<ir::Block> init;
  /// How many statements bind axes or come before `T.init`.
  size_t prefix = 0;
  bool is_reduction = false;
  /// The `Context::depth` of its own statements.
  size_t depth = 0;
};

/// What a scope's statements may change for those after them. It is restored when the scope ends.
struct Surroundings {
  KernelDraft* kernel = nullptr;
  BlockDraft* block = nullptr;
  /// The `T.comm_reducer` call of the enclosing `reduce_scope`.
  const Node* reducer = nullptr;
  bool hand_threaded = false;
  /// The extent of the enclosing `T.thread_binding` loop of each `threadIdx` axis, or null.
  std::array<Expr, 3> item_loops;

  bool on_device() const { return kernel != nullptr; }
};

/// The state of turning one entry point into IR.
///
/// A statement such as `T.launch_thread` opens a frame, which takes the statements that follow, up to the end of the
/// current scope. A `with` makes a scope of its own, so the two forms of TVMScript need no code of their own.
class Context {
 public:
  Context(const Script& script, const Unit& entry, ir::Diagnostics& diagnostics);

  /// Appends a statement, at the current location, to the innermost frame.
  void emit(ir::StmtNode::Form form);
  void emit(const ir::Block& block);
  Expr emit_let(const ir::Var& var, const Expr& value);
  /// The value as it is now, whatever later statements store.
  Expr snapshot(const std::string& name, const Expr& value);

  /// `close` gets the frame's statements when the scope ends, and emits what they become.
  void open(std::function<void(ir::Block)> close);
  size_t depth() const { return frames_.size(); }
  size_t emitted() const { return frames_.back().body.size(); }

  /// Runs `work` in a scope of its own.
  void scope(const std::function<void()>& work);
  /// The same, but gives what `work` emits.
  ir::Block collect(const std::function<void()>& work);

  /// Runs `work`, and reports its error, if any. False after one.
  bool attempt(const std::function<void()>& work);
  bool has_failed() const { return errors_ > 0; }
  bool has_given_up() const;

  /// A variable that is declared, and is a symbolic size unless something binds it.
  Expr declare_variable(std::string_view name, Type type);
  /// Whether a variable is declared, and may still be bound.
  bool is_unbound(const ir::Var& var) const;
  /// The variable that `name` stands for, if it is such a one.
  ir::Var unbound_variable(std::string_view name) const;

  /// The variables that `exprs` use, directly or through Lets.
  std::unordered_set<ir::Var> dependencies(const Exprs& exprs) const;

  /// Parses text that stands outside the function's lines.
  const Node& parse(std::string text, Location at);

  const Script& script;
  ir::Diagnostics& diagnostics;
  /// The function whose statements are being read, and its names.
  const Unit* unit;
  Names names;
  /// The names of the functions that are calling it, outermost first.
  std::vector<Names> callers;
  /// How many constants of the script are being worked out, and those that have been.
  size_t constant_depth = 0;
  std::unordered_map<std::string_view, Value> constants;
  bool uses_image_arrays = false;

  Surroundings here;
  const Statement* statement = nullptr;
  Location location;
  /// The call that is the whole of the statement or of its value, and what that is bound to.
  const Node* root = nullptr;
  const Node* target = nullptr;
  /// Inside an operand that is not always evaluated.
  bool is_conditional = false;
  /// Inside a quoted shape or stride, where a new name declares a variable of this type.
  std::optional<Type> implicit_type;

  struct Loop {
    ir::Var var;
    Expr min;
    Expr extent;
  };
  /// Outermost first.
  std::vector<Loop> loops;
  std::unordered_map<ir::Var, Expr> lets;
  /// What has become of each declared variable. One in a parameter's shape is a Size.
  enum Fate : uint8_t { Unbound, Size, Bound };
  std::unordered_map<ir::Var, Fate> declared;
  /// Stores to a texel that named no channel, and had no loop to take one from.
  std::vector<std::pair<ir::Memory, Location>> stores_without_channel;
  /// Scalars that were declared by an annotation alone.
  std::vector<ir::Memory> scalars_without_scope;
  /// The variables of the `T.thread_binding` loops over virtual threads.
  std::unordered_set<ir::Var> virtual_thread_loops;

 private:
  struct Frame {
    ir::Block body;
    std::function<void(ir::Block)> close;
    Location location;
  };
  std::vector<Frame> frames_;
  size_t errors_ = 0;
  Arena arena_;
  std::deque<std::string> texts_;
};

/// Gives a variable another value for as long as this lives.
template <class T>
class Override {
 public:
  Override(T& place, std::type_identity_t<T> value) : place_(place), old_(std::exchange(place, std::move(value))) {}
  Override(const Override&) = delete;
  ~Override() { place_ = std::move(old_); }

 private:
  T& place_;
  T old_;
};

}  // namespace tir2cl::frontend
