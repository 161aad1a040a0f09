#include "verify/inputs/opencl_text.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

namespace tir2cl::verify {
namespace {

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }
bool is_number(std::string_view token) { return std::isdigit(static_cast<unsigned char>(token[0])) != 0; }

/// The length of the name, the number or the sign at the start of `text`.
size_t token_length(std::string_view text) {
  if (!is_word_letter(text[0])) return text.size() > 1 && text[1] == '=' && text.find_first_of("<>=!") == 0 ? 2 : 1;
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const bool is_exponent_sign = (text[length] == '-' || text[length] == '+') && text[length - 1] == 'e';
    if (!is_word_letter(text[length]) && !(is_number(text) && (text[length] == '.' || is_exponent_sign))) break;
  }
  return length;
}

/// The variable or array that an assignment of an integer sets, or nothing.
std::string assigned_name(const Tokens& statement) {
  const auto equals = std::ranges::find(statement, "=");
  if (equals == statement.end() || statement[0].starts_with("float") || statement[0].starts_with("half")) return {};
  std::string name;
  for (auto token = statement.begin(); token != equals && *token != "[" && *token != "."; ++token) {
    if (is_word_letter((*token)[0])) name = *token;
  }
  return name;
}

bool addresses_without_brackets(const std::string& token) {
  return token.starts_with("vload") || token.starts_with("vstore") || token.starts_with("read_image") ||
         token.starts_with("write_image") || token == "__global";
}

}  // namespace

std::vector<Tokens> opencl_statements(const std::vector<runtime::KernelSource>& kernels) {
  std::vector<Tokens> statements(1);
  for (const runtime::KernelSource& kernel : kernels) {
    int parentheses = 0;
    for (std::string_view rest = kernel.source; !rest.empty();) {
      const size_t length = rest.starts_with("//") ? std::min(rest.find('\n'), rest.size()) : token_length(rest);
      const std::string_view token = std::exchange(rest, rest.substr(length)).substr(0, length);
      parentheses += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      if (parentheses == 0 && (token == ";" || token == "{" || token == "}")) {
        statements.emplace_back();
      } else if (std::isspace(static_cast<unsigned char>(token[0])) == 0 && !token.starts_with("//")) {
        statements.back().emplace_back(token);
      }
    }
  }
  std::erase(statements, Tokens());
  return statements;
}

std::vector<double> numbers_in(const Tokens& statement) {
  std::vector<double> numbers;
  for (size_t i = 0; i < statement.size(); ++i) {
    if (!is_number(statement[i])) continue;
    const double value = std::strtod(statement[i].c_str(), nullptr);
    numbers.push_back(i > 0 && statement[i - 1] == "-" ? -value : value);
  }
  return numbers;
}

bool may_reach_an_index(const std::vector<Tokens>& statements, const std::string& name) {
  std::set<std::string> reached{name};
  bool is_mentioned = false;
  for (size_t before = 0; before != reached.size();) {
    before = reached.size();
    for (const Tokens& statement : statements) {
      if (std::ranges::count(statement, "__kernel") > 0) continue;
      const bool is_loop = statement[0] == "for" || statement[0] == "while";
      const bool has_address = std::ranges::any_of(statement, addresses_without_brackets);
      int brackets = 0;
      for (const std::string& token : statement) {
        brackets += static_cast<int>(token == "[") - static_cast<int>(token == "]");
        if (!reached.contains(token)) continue;
        if (brackets > 0 || is_loop || (has_address && token != name)) return true;
        is_mentioned = true;
        reached.insert(assigned_name(statement));
      }
    }
  }
  return !is_mentioned;
}

}  // namespace tir2cl::verify
