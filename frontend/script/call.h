#pragma once

#include <array>

#include "frontend/script/context.h"

namespace tir2cl::frontend {

class Call;

/// One meaning of the dialect, under all of its spellings.
struct Builtin {
  enum Place : uint8_t {
    Anywhere,
    /// A whole statement, the whole value of an assignment, or the subject of a `with`.
    Statement,
    /// What a `for` runs over.
    Loop,
  };
  /// Separated by spaces, without the `T.`.
  std::string_view names;
  /// Separated by spaces. `name?` is optional, `*` takes all further positional arguments, and `**` allows any keyword.
  std::string_view parameters;
  Value (*evaluate)(const Call&) = nullptr;
  Place place = Anywhere;
  /// Tells apart the rows that share a function.
  int variant = 0;
};

/// The rows of builtins.cpp.
std::span<const Builtin> builtins();

/// A Builtin with its `parameters` taken apart.
struct Signature {
  explicit Signature(const Builtin& builtin);

  const Builtin* builtin;
  std::vector<std::string_view> parameters;
  std::vector<bool> is_required;
  /// The number of parameters before the `*`, if there is one.
  std::optional<size_t> rest;
  bool takes_any_keyword = false;
};

/// Null for a name that the table lacks.
const Signature* find_builtin(std::string_view name);
std::vector<std::string_view> builtin_names();

/// A call whose arguments are matched to parameters, and not yet evaluated.
class Call {
 public:
  Call(Context& context, const Node& node, std::string_view name, const Signature& signature);

  /// Null if the argument is left out or `None`, or the builtin has no such parameter. `dtype` is always allowed,
  /// because TVM 0.11 puts it on every call.
  const Node* find(std::string_view parameter) const;
  /// The argument, which must be there.
  const Node& operator[](std::string_view parameter) const;
  /// The arguments that `*` took.
  Nodes rest() const { return rest_; }
  /// Throws unless `*` took this many.
  void require_rest(size_t count) const;

  Value value(std::string_view parameter) const;
  Expr expr(std::string_view parameter) const;
  Expr integer(std::string_view parameter) const;
  int64_t constant(std::string_view parameter) const;
  std::string string(std::string_view parameter, std::optional<std::string_view> fallback = {}) const;
  Type type(std::string_view parameter) const;
  View buffer(std::string_view parameter) const;
  Values rest_values() const;

  /// The name that the result, or its `index`th entry, is about to get.
  std::string target_name(std::string_view fallback, size_t index = 0) const;
  bool is_root() const { return context.root == &node; }
  /// Throws unless the call is a statement of its own, as one with an effect must be.
  void require_root() const;
  [[noreturn]] void fail(const std::string& text, const std::string& help = {}) const;

  Context& context;
  const Node& node;
  const std::string_view name;
  const int variant;

 private:
  void match_keyword(const Node& keyword);

  static constexpr size_t kMaxParameters = 16;
  const Signature& signature_;
  std::array<const Node*, kMaxParameters> arguments_{};
  const Node* dtype_ = nullptr;
  Nodes rest_;
};

}  // namespace tir2cl::frontend
