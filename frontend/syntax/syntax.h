#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ir/diagnostic.h"

namespace tir2cl::frontend {

using ir::Location;
using ir::ProgramError;

/// The grammar's tokens, in its order.
// clang-format off
enum class Symbol : uint8_t {
  None,
  Name, Integer, Float, String,
  LeftParen, RightParen, LeftBracket, RightBracket, LeftBrace, RightBrace,
  Comma, Colon, Semicolon, Dot, At, Arrow, Assign, Update,
  Plus, Minus, Star, Slash, SlashSlash, Percent, Power, ShiftLeft, ShiftRight, Ampersand, Bar, Caret, Tilde,
  Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual,
  And, Or, Not, If, Elif, Else, For, In, While, With, As, Def, Lambda, Return, Assert, Pass, Break, Continue,
};
// clang-format on

constexpr bool is_comparison(Symbol symbol) { return symbol >= Symbol::Less && symbol <= Symbol::NotEqual; }

struct Node;
using Nodes = std::span<const Node* const>;

/// A Python expression. It points into the input, and lives in an arena.
struct Node {
  enum Kind : uint8_t {
    /// These four are their `text`. A String keeps its quotes.
    Name,
    Integer,
    Float,
    String,
    /// `[0].text`
    Attribute,
    /// `[0]([1], ...)`
    Call,
    /// `text=[0]`
    Keyword,
    /// `[0][[1], ...]`
    Index,
    /// `[0]:[1]:[2]`, where any may be null. Also a dictionary's entry, and a parameter with its annotation.
    Slice,
    /// A list or a tuple.
    List,
    Dict,
    /// `op [0]`
    Unary,
    /// `[0] op [1]`
    Binary,
    /// `[1] if [0] else [2]`
    Conditional,
    /// The parameters' names, and then the body.
    Lambda,
  };
  Kind kind = Name;
  Symbol op = Symbol::None;
  bool in_parentheses = false;
  uint32_t depth = 1;
  Location location;
  std::string_view text;
  /// All of the expression as it was written.
  std::string_view source;
  Nodes children;

  const Node& operator[](size_t index) const { return *children[index]; }
  bool is_name(std::string_view name) const { return kind == Name && text == name; }
  /// Whether this is a call of `something.name`.
  bool calls(std::string_view name) const {
    return kind == Call && children[0]->kind == Attribute && children[0]->text == name;
  }
};

/// A Python statement.
struct Statement {
  enum Kind : uint8_t {
    Pass,
    Break,
    Continue,
    /// `return value`
    Return,
    /// `assert value`, where a List also holds the message.
    Assert,
    /// `value`
    Expression,
    /// `target: annotation = value`. One of the last two may be null.
    Assign,
    /// `target op= value`
    Update,
    /// `if value:`
    If,
    /// Once the lines are nested, each of these two is the only statement in the `otherwise` of an If or an Elif.
    Elif,
    Else,
    /// `while value:`
    While,
    /// `for target in value:`
    For,
    /// `with value as target:`. Both are Lists, with one entry for each scope. A target's entry may be null.
    With,
    /// `def target[annotation](value) -> returned:`. The annotation and the value are Lists.
    Def,
    /// `@value`
    Decorator,
  };
  Kind kind = Pass;
  Symbol op = Symbol::None;
  Location location;
  const Node* target = nullptr;
  const Node* annotation = nullptr;
  const Node* value = nullptr;
  const Node* returned = nullptr;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;

  bool is_compound() const { return kind >= If && kind <= Def; }
};

/// The entries of a List; anything else is a list of one. `node` must outlive the result.
inline Nodes entries(const Node* const& node) { return node->kind == Node::List ? node->children : Nodes(&node, 1); }

}  // namespace tir2cl::frontend
