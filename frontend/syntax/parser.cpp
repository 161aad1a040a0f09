#include "frontend/syntax/parser.h"

#include <TirParser.h>
#include <fmt/core.h>

#include <algorithm>

#include "ir/expr.h"

namespace tir2cl::frontend {
namespace {

using Grammar = tir2cl_grammar::TirParser;
static_assert(static_cast<size_t>(Symbol::Name) == Grammar::Name &&
              static_cast<size_t>(Symbol::Plus) == Grammar::Plus &&
              static_cast<size_t>(Symbol::Continue) == Grammar::Continue);

/// Shows one of our tokens to ANTLR, without the copy and the allocation that its own token costs.
class TokenView final : public antlr4::Token {
 public:
  TokenView(const frontend::Token& token, size_t index) : token_(&token), index_(index) {}
  const frontend::Token& token() const { return *token_; }

  size_t getType() const override { return token_->symbol == Symbol::None ? EOF : static_cast<size_t>(token_->symbol); }
  std::string getText() const override { return std::string(token_->text); }
  std::string toString() const override { return getText(); }
  size_t getLine() const override { return token_->location.line; }
  size_t getCharPositionInLine() const override { return token_->location.column; }
  size_t getChannel() const override { return DEFAULT_CHANNEL; }
  size_t getTokenIndex() const override { return index_; }
  size_t getStartIndex() const override { return INVALID_INDEX; }
  size_t getStopIndex() const override { return INVALID_INDEX; }
  antlr4::TokenSource* getTokenSource() const override { return nullptr; }
  antlr4::CharStream* getInputStream() const override { return nullptr; }

 private:
  const frontend::Token* token_;
  size_t index_;
};

const Token& own(const antlr4::Token* token) { return static_cast<const TokenView*>(token)->token(); }

class LineStream final : public antlr4::TokenStream {
 public:
  void load(const std::vector<Token>& tokens) {
    const Location last = tokens.back().location;
    end_.location = {last.line, last.column + last.length, 1};
    views_.clear();
    for (const Token& token : tokens) views_.emplace_back(token, views_.size());
    views_.emplace_back(end_, views_.size());
  }

  antlr4::Token* LT(ssize_t k) override {
    const ssize_t at = static_cast<ssize_t>(index_) + (k > 0 ? k - 1 : k);
    return at < 0 ? nullptr : &views_[std::min<size_t>(at, views_.size() - 1)];
  }
  size_t LA(ssize_t k) override { return static_cast<TokenView*>(LT(k))->getType(); }
  antlr4::Token* get(size_t index) const override { return &views_[index]; }
  void consume() override { ++index_; }
  size_t index() override { return index_; }
  void seek(size_t index) override { index_ = index; }
  size_t size() override { return views_.size(); }
  ssize_t mark() override { return 0; }
  void release(ssize_t /*marker*/) override {}
  antlr4::TokenSource* getTokenSource() const override { return nullptr; }
  std::string getSourceName() const override { return {}; }
  std::string getText() override { return {}; }
  std::string getText(const antlr4::misc::Interval& /*interval*/) override { return {}; }
  std::string getText(antlr4::RuleContext* /*rule*/) override { return {}; }
  std::string getText(antlr4::Token* /*start*/, antlr4::Token* /*stop*/) override { return {}; }

 private:
  mutable std::vector<TokenView> views_;
  Token end_;
  size_t index_ = 0;
};

/// Gives the line up at its first fault, with a message of our own.
class StopAtFault final : public antlr4::BailErrorStrategy {
 public:
  antlr4::Token* recoverInline(antlr4::Parser* parser) override { throw describe(*parser); }
  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& /*fault*/) override {
    throw describe(*parser);
  }

 private:
  static ProgramError describe(antlr4::Parser& parser) {
    const Token& found = own(parser.getCurrentToken());
    const antlr4::misc::IntervalSet expected = parser.getExpectedTokens();
    const auto expects = [&](Symbol symbol) { return expected.contains(static_cast<size_t>(symbol)); };
    const bool in_brackets =
        expects(Symbol::RightParen) || expects(Symbol::RightBracket) || expects(Symbol::RightBrace);
    const char* wanted = expects(Symbol::Integer)     ? "an expression"
                         : expects(Symbol::Name)      ? "a name"
                         : in_brackets                ? "`,`, an operator or a closing bracket"
                         : expects(Symbol::Colon)     ? "`:`"
                         : expects(Symbol::In)        ? "`in`"
                         : expects(Symbol::LeftParen) ? "`(`"
                                                      : "an operator or the end of the line";
    const char* help = found.symbol == Symbol::Assign                                     ? "to compare, write `==`"
                       : found.symbol == Symbol::Ampersand || found.symbol == Symbol::Bar ? "Python writes `and`, `or`"
                                                                                          : "";
    const std::string what =
        found.symbol == Symbol::None ? "the end of the line" : fmt::format("`{}`", found.text.substr(0, 40));
    return {found.location, fmt::format("expected {}, but found {}", wanted, what), help};
  }
};

/// Python's, loosest first.
enum Precedence : uint8_t {
  kElse,
  kIf,
  kOr,
  kAnd,
  kNot,
  kCompare,
  kBar,
  kCaret,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kPower
};

Precedence precedence(Symbol op) {
  using enum Symbol;
  // clang-format off
  switch (op) {
    case Else: return kElse;
    case If: return kIf;
    case Or: return kOr;
    case And: return kAnd;
    case Bar: return kBar;
    case Caret: return kCaret;
    case Ampersand: return kBitAnd;
    case ShiftLeft: case ShiftRight: return kShift;
    case Plus: case Minus: return kSum;
    case Star: case Slash: case SlashSlash: case Percent: return kProduct;
    case Power: return kPower;
    default: return kCompare;
  }
  // clang-format on
}

/// Turns the rules' labelled parts into Nodes and Statements.
class TreeBuilder {
 public:
  explicit TreeBuilder(Arena& arena) : allocator_(&arena) {}

  std::vector<Statement> line(const Grammar::LineContext& rule) {
    std::vector<Statement> body;
    if (rule.body != nullptr) {
      for (const auto* part : rule.body->list) body.push_back(statement(*part));
    }
    if (rule.head != nullptr) {
      Statement head = header(*rule.head);
      head.body.swap(body);
      body.push_back(std::move(head));
    } else if (rule.decorator != nullptr) {
      body.push_back({.kind = Statement::Decorator, .location = locate(rule), .value = expression(rule.decorator)});
    }
    return body;
  }

 private:
  /// A position in the flat list of an expression's prefixes, operands and operators.
  struct Cursor {
    const Grammar::ExpressionContext& rule;
    size_t operand = 0;
    size_t prefix = 0;

    const Token& first() const {
      const auto& current = *rule.operands[operand];
      return own(prefix < current.prefixes.size() ? current.prefixes[prefix]->start : current.leaf);
    }
    const Token& last() const { return own(rule.operands[operand]->stop); }
    Symbol next_operator() const {
      return operand < rule.operators.size() ? own(rule.operators[operand]).symbol : Symbol::None;
    }
    void skip_operator() {
      ++operand;
      prefix = 0;
    }
  };

  static std::string_view between(const Token& first, const Token& last) {
    return {first.text.begin(), last.text.end()};
  }

  static Location locate(const Token& first, const Token& last) {
    return {first.location.line, first.location.column, static_cast<uint32_t>(between(first, last).size())};
  }

  static Location locate(const antlr4::ParserRuleContext& rule) { return locate(own(rule.start), own(rule.stop)); }

  static void check_depth(size_t depth, Location location) {
    if (depth <= ir::kMaxExprDepth) return;
    throw ProgramError(location, fmt::format("this expression is too deep: the limit is {} levels", ir::kMaxExprDepth),
                       "split it over several statements");
  }

  Node* make(Node::Kind kind, const Token& first, const Token& last, Nodes children) {
    Node* node = allocator_.new_object<Node>(
        Node{.kind = kind, .location = locate(first, last), .text = last.text, .source = between(first, last)});
    if (children.empty()) return node;
    auto* copy = allocator_.allocate_object<const Node*>(children.size());
    node->children = {copy, std::ranges::copy(children, copy).out};
    for (const Node* child : children) {
      if (child != nullptr) node->depth = std::max(node->depth, child->depth + 1);
    }
    check_depth(node->depth, node->location);
    return node;
  }

  template <class... Children>
  Node* make_of(Node::Kind kind, const Token& first, const Token& last, Children*... children) {
    return make(kind, first, last, std::array<const Node*, sizeof...(children)>{children...});
  }

  /// Makes a node of all that was pushed on `pending_` since it had the size `mark`.
  Node* gather(Node::Kind kind, const Token& first, const Token& last, size_t mark) {
    Node* node = make(kind, first, last, Nodes(pending_).subspan(mark));
    pending_.resize(mark);
    return node;
  }

  Node* leaf(const Token& token) {
    return make_of(static_cast<Node::Kind>(static_cast<int>(token.symbol) - static_cast<int>(Symbol::Name)), token,
                   token);
  }

  Statement header(const Grammar::HeaderContext& rule) {
    const Token& first = own(rule.start);
    const Token& last = own(rule.stop);
    Statement result{.location = locate(rule), .value = expression(rule.condition)};
    if (rule.name != nullptr) {
      result.kind = Statement::Def;
      result.target = leaf(own(rule.name));
      result.annotation = gather(Node::List, first, last, push_items(rule.sizes));
      result.value = gather(Node::List, first, last, push_items(rule.parameters));
      result.returned = expression(rule.returned);
    } else if (rule.range != nullptr) {
      result.kind = Statement::For;
      result.target = expressions(rule.targets);
      result.value = expression(rule.range);
    } else if (!rule.scopes.empty()) {
      result.kind = Statement::With;
      for (const auto* scope : rule.scopes) pending_.push_back(expression(scope->target));
      result.target = gather(Node::List, first, last, 0);
      for (const auto* scope : rule.scopes) pending_.push_back(expression(scope->value));
      result.value = gather(Node::List, first, last, 0);
    } else {
      result.kind = first.symbol == Symbol::If      ? Statement::If
                    : first.symbol == Symbol::Elif  ? Statement::Elif
                    : first.symbol == Symbol::While ? Statement::While
                                                    : Statement::Else;
    }
    return result;
  }

  Statement statement(const Grammar::StatementContext& rule) {
    Statement result{.location = locate(rule),
                     .target = expressions(rule.target),
                     .annotation = expression(rule.annotation),
                     .value = expressions(rule.value)};
    if (rule.target == nullptr) {
      const Symbol word = own(rule.start).symbol;
      result.kind = word == Symbol::Break      ? Statement::Break
                    : word == Symbol::Continue ? Statement::Continue
                    : word == Symbol::Return   ? Statement::Return
                    : word == Symbol::Assert   ? Statement::Assert
                                               : Statement::Pass;
    } else if (rule.op == nullptr && rule.annotation == nullptr) {
      result.kind = Statement::Expression;
      std::swap(result.target, result.value);
    } else {
      result.op = rule.op != nullptr ? own(rule.op).updated_by : Symbol::None;
      result.kind = result.op == Symbol::None ? Statement::Assign : Statement::Update;
    }
    return result;
  }

  Node* expressions(const Grammar::ExpressionsContext* rule) {
    if (rule == nullptr) return nullptr;
    if (rule->commas.empty()) return expression(rule->list[0]);
    const size_t mark = pending_.size();
    for (const auto* part : rule->list) pending_.push_back(expression(part));
    return gather(Node::List, own(rule->start), own(rule->stop), mark);
  }

  Node* expression(const Grammar::ExpressionContext* rule) {
    if (rule == nullptr) return nullptr;
    Cursor cursor{*rule};
    Node* node = climb(cursor, kIf);
    if (cursor.next_operator() == Symbol::Else) throw ProgramError(locate(*rule), "this `else` has no `if`");
    return node;
  }

  /// Reads the operators that bind at least as tightly as `loosest`.
  Node* climb(Cursor& cursor, int loosest) {
    const Token& first = cursor.first();
    check_depth(++recursion_, first.location);
    Node* left = prefixed(cursor);
    for (Symbol op; (op = cursor.next_operator()) != Symbol::None && precedence(op) >= loosest;) {
      cursor.skip_operator();
      const Node* right = climb(cursor, op == Symbol::Power ? kSign : precedence(op) + 1);
      if (op != Symbol::If) {
        left = make_of(Node::Binary, first, cursor.last(), left, right);
        left->op = op;
        continue;
      }
      if (cursor.next_operator() != Symbol::Else) throw ProgramError(right->location, "this `if` has no `else`");
      cursor.skip_operator();
      const Node* otherwise = climb(cursor, kIf);
      left = make_of(Node::Conditional, first, cursor.last(), right, left, otherwise);
    }
    --recursion_;
    return left;
  }

  Node* prefixed(Cursor& cursor) {
    const auto& rule = *cursor.rule.operands[cursor.operand];
    if (cursor.prefix == rule.prefixes.size()) return operand(rule);
    const auto& prefix = *rule.prefixes[cursor.prefix++];
    const Token& first = own(prefix.start);
    const size_t mark = pending_.size();
    for (const auto* name : prefix.names) pending_.push_back(leaf(own(name)));
    const bool is_lambda = first.symbol == Symbol::Lambda;
    pending_.push_back(climb(cursor, is_lambda ? kIf : first.symbol == Symbol::Not ? kNot : kSign));
    Node* node = gather(is_lambda ? Node::Lambda : Node::Unary, first, cursor.last(), mark);
    node->op = first.symbol;
    return node;
  }

  Node* operand(const Grammar::OperandContext& rule) {
    const Token& first = own(rule.leaf);
    Node* node = rule.inner == nullptr ? leaf(first) : brackets(first, *rule.inner, own(rule.close));
    for (const auto* trailer : rule.trailers) {
      const Symbol opener = own(trailer->start).symbol;
      const size_t mark = pending_.size();
      pending_.push_back(node);
      push_items(trailer->inner);
      const auto kind = opener == Symbol::Dot         ? Node::Attribute
                        : opener == Symbol::LeftParen ? Node::Call
                                                      : Node::Index;
      node = gather(kind, first, own(trailer->stop), mark);
    }
    return node;
  }

  Node* brackets(const Token& open, const Grammar::ItemsContext& rule, const Token& close) {
    if (open.symbol == Symbol::LeftParen && rule.list.size() == 1) {
      if (Node* node = item(*rule.list[0])) {
        node->in_parentheses = true;
        return node;
      }
    }
    return gather(open.symbol == Symbol::LeftBrace ? Node::Dict : Node::List, open, close, push_items(&rule));
  }

  /// Gives the mark for `gather`.
  size_t push_items(const Grammar::ItemsContext* rule) {
    const size_t mark = pending_.size();
    if (rule == nullptr) return mark;
    for (const auto* part : rule->list) {
      if (const Node* node = item(*part)) {
        pending_.push_back(node);
      } else if (part != rule->list.back()) {
        throw ProgramError(own(part->start).location, "expected an expression, but found `,`");
      }
    }
    return mark;
  }

  /// Null for an empty item.
  Node* item(const Grammar::ItemContext& rule) {
    Node* first = expression(rule.first);
    if (rule.value != nullptr) {
      if (first == nullptr || first->kind != Node::Name || rule.colon != nullptr) {
        throw ProgramError(locate(rule), "expected a keyword's name before this `=`", "to compare, write `==`");
      }
      Node* keyword = make_of(Node::Keyword, own(rule.start), own(rule.stop), expression(rule.value));
      keyword->text = first->text;
      return keyword;
    }
    if (rule.colon == nullptr) return first;
    return make_of(Node::Slice, own(rule.start), own(rule.stop), first, expression(rule.second),
                   expression(rule.third));
  }

  std::pmr::polymorphic_allocator<> allocator_;
  std::vector<const Node*> pending_;
  size_t recursion_ = 0;
};

}  // namespace

class LineParser::Engine {
 public:
  Engine() {
    // The grammar labels all that is needed, so ANTLR's own tree would be wasted work.
    parser_.setBuildParseTree(false);
    parser_.removeErrorListeners();
    parser_.setErrorHandler(std::make_shared<StopAtFault>());
    parser_.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(antlr4::atn::PredictionMode::SLL);
  }

  /// The result lasts until the next call.
  const Grammar::LineContext& run(const std::vector<Token>& tokens) {
    stream_.load(tokens);
    parser_.reset();
    return *parser_.line();
  }

 private:
  LineStream stream_;
  Grammar parser_{&stream_};
};

LineParser::LineParser(Arena& arena) : engine_(std::make_unique<Engine>()), arena_(arena) {}
LineParser::~LineParser() = default;

std::vector<Statement> LineParser::parse(const std::vector<Token>& tokens) {
  return TreeBuilder(arena_).line(engine_->run(tokens));
}

}  // namespace tir2cl::frontend
