#include "frontend/script/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/script/expressions.h"
#include "frontend/script/suggest.h"
#include "frontend/script/typing.h"

namespace tir2cl::frontend {
namespace {

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  while (!text.empty()) {
    found.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(found.back().size() + 1, text.size()));
  }
  return found;
}

const std::unordered_map<std::string_view, Signature>& signatures() {
  static const auto kSignatures = [] {
    std::unordered_map<std::string_view, Signature> all;
    for (const Builtin& builtin : builtins()) {
      for (const std::string_view name : words(builtin.names)) all.emplace(name, builtin);
    }
    return all;
  }();
  return kSignatures;
}

}  // namespace

Signature::Signature(const Builtin& builtin) : builtin(&builtin) {
  for (const std::string_view word : words(builtin.parameters)) {
    if (word == "*") rest = parameters.size();
    takes_any_keyword |= word == "**";
    if (word[0] == '*') continue;
    is_required.push_back(!word.ends_with('?'));
    parameters.push_back(word.substr(0, word.find('?')));
  }
}

const Signature* find_builtin(std::string_view name) {
  const auto found = signatures().find(name);
  return found != signatures().end() ? &found->second : nullptr;
}

std::vector<std::string_view> builtin_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, signature] : signatures()) names.push_back(name);
  return names;
}

Call::Call(Context& context, const Node& node, std::string_view name, const Signature& signature)
    : context(context), node(node), name(name), variant(signature.builtin->variant), signature_(signature) {
  const Nodes given = node.children.subspan(1);
  const Nodes positional(given.begin(), std::ranges::find(given, Node::Keyword, &Node::kind));
  const size_t named = std::min(positional.size(), signature.rest.value_or(signature.parameters.size()));
  std::ranges::copy(positional.first(named), arguments_.begin());
  rest_ = positional.subspan(named);
  if (!signature.rest && !rest_.empty()) {
    fail(fmt::format("`{}` takes at most {} arguments, but is given {}", node[0].source, named, positional.size()));
  }
  for (const Node* keyword : given.subspan(positional.size())) match_keyword(*keyword);
  for (size_t i = named; i < signature.parameters.size(); ++i) {
    if (signature.is_required[i]) (*this)[signature.parameters[i]];
  }
}

void Call::match_keyword(const Node& keyword) {
  if (keyword.kind != Node::Keyword) throw ProgramError(keyword.location, "a positional argument follows a keyword");
  if (signature_.takes_any_keyword) return;
  const std::vector<std::string_view>& known = signature_.parameters;
  const size_t index = std::ranges::find(known, keyword.text) - known.begin();
  if (index == known.size() && keyword.text != "dtype") {
    throw ProgramError(keyword.location, fmt::format("`{}` has no argument `{}`", node[0].source, keyword.text),
                       suggest(keyword.text, known));
  }
  const Node*& slot = index < known.size() ? arguments_[index] : dtype_;
  if (slot != nullptr) throw ProgramError(keyword.location, fmt::format("`{}` is given twice", keyword.text));
  slot = keyword.children[0];
}

const Node* Call::find(std::string_view parameter) const {
  const std::vector<std::string_view>& known = signature_.parameters;
  const size_t index = std::ranges::find(known, parameter) - known.begin();
  const Node* argument = index < known.size() ? arguments_[index] : parameter == "dtype" ? dtype_ : nullptr;
  return argument != nullptr && argument->is_name("None") ? nullptr : argument;
}

const Node& Call::operator[](std::string_view parameter) const {
  const Node* argument = find(parameter);
  if (argument == nullptr) fail(fmt::format("`{}` needs its argument `{}`", node[0].source, parameter));
  return *argument;
}

void Call::require_rest(size_t count) const {
  if (rest_.size() == count) return;
  const size_t named = signature_.rest.value_or(0);
  fail(fmt::format("`{}` takes {} argument{} here, but is given {}", node[0].source, named + count,
                   named + count == 1 ? "" : "s", named + rest_.size()));
}

Value Call::value(std::string_view parameter) const { return evaluate(context, (*this)[parameter]); }
Expr Call::expr(std::string_view parameter) const { return evaluate_expr(context, (*this)[parameter]); }
Expr Call::integer(std::string_view parameter) const { return evaluate_integer(context, (*this)[parameter]); }
int64_t Call::constant(std::string_view parameter) const { return evaluate_constant(context, (*this)[parameter]); }
Type Call::type(std::string_view parameter) const { return evaluate_type(context, (*this)[parameter]); }
View Call::buffer(std::string_view parameter) const { return evaluate_buffer(context, (*this)[parameter]); }

std::string Call::string(std::string_view parameter, std::optional<std::string_view> fallback) const {
  if (fallback && find(parameter) == nullptr) return std::string(*fallback);
  return evaluate_string(context, (*this)[parameter]);
}

Values Call::rest_values() const { return evaluate_all(context, rest_); }

std::string Call::target_name(std::string_view fallback, size_t index) const {
  if (context.target == nullptr) return std::string(fallback);
  const Nodes targets = entries(context.target);
  if (!is_root()) index = std::ranges::find(entries(context.root), &node) - entries(context.root).begin();
  return std::string(index < targets.size() && targets[index]->kind == Node::Name ? targets[index]->text : fallback);
}

void Call::require_root() const {
  if (!is_root()) fail(fmt::format("`{}` must be a statement of its own", node[0].source));
}

void Call::fail(const std::string& text, const std::string& help) const {
  throw ProgramError(node.location, text, help);
}

}  // namespace tir2cl::frontend
