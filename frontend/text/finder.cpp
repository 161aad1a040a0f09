#include "frontend/text/finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "frontend/limits.h"
#include "frontend/syntax/lexer.h"

namespace tir2cl::frontend {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view leading_name(std::string_view text) {
  return {text.begin(), std::find_if_not(text.begin(), text.end(), is_name_byte)};
}

bool starts_definition(std::string_view code) {
  return code.starts_with("def ") || code.starts_with("class ") || code.starts_with('@');
}

bool is_fence(std::string_view code) { return code.starts_with("```") || code.starts_with("~~~"); }

/// Follows brackets, strings and backslashes, to tell whether a line continues the one before it.
class Continuation {
 public:
  Continuation(std::string_view text, size_t start) : text_(text), position_(start) {}

  /// Each call must give a later start of a line.
  bool holds_at(size_t line_start) {
    while (position_ < line_start) {
      const char c = text_[position_];
      if (c == '\\') {
        position_ = std::min(text_.find_first_not_of(" \t", position_ + 1), text_.size()) + 1;
        escaped_end_ = position_;
      } else if (quote_.empty()) {
        step_in_code(c);
      } else if (text_.substr(position_).starts_with(quote_) || (c == '\n' && quote_.size() == 1)) {
        position_ += std::exchange(quote_, {}).size();
      } else {
        ++position_;
      }
    }
    return depth_ > 0 || !quote_.empty() || escaped_end_ == line_start;
  }

 private:
  void step_in_code(char c) {
    if (c == '(' || c == '[' || c == '{') ++depth_;
    if ((c == ')' || c == ']' || c == '}') && depth_ > 0) --depth_;
    if (c == '"' || c == '\'') quote_ = opening_quote(text_, position_);
    position_ =
        c == '#' ? std::min(text_.find('\n', position_), text_.size()) : position_ + std::max<size_t>(quote_.size(), 1);
  }

  std::string_view text_;
  size_t position_;
  size_t depth_ = 0;
  /// What will close the string that is open, if one is.
  std::string_view quote_;
  /// The offset just past the last character that a backslash escaped.
  size_t escaped_end_ = 0;
};

class Finder {
 public:
  Finder(std::string_view text, ir::Diagnostics& diagnostics) : text_(text), diagnostics_(diagnostics) { read_line(0); }

  Outline run() {
    while (start_ < text_.size() && outline_.functions.size() <= kMaxFunctions) {
      if (const size_t at = find_decorator(); at != kNowhere) {
        read_decorated(at);
      } else if (in_module_ && (code_ == "@R.function" || code_.starts_with("@R.function("))) {
        read_decorated(line_.find('@'), /*is_relax=*/true);
      } else if (is_bare_function()) {
        read_function({.first_line = number_}, start_);
      } else {
        read_other_line();
        advance();
      }
    }
    drop_lone_relax();
    if (outline_.functions.empty() && !lost_line_breaks_) explain_absence();
    return std::move(outline_);
  }

 private:
  /// A module without PrimFuncs is a model before its lowering, such as one in the script that made the dump.
  void drop_lone_relax() {
    std::unordered_set<size_t> with_tir;
    for (const FunctionText& function : outline_.functions) {
      if (!function.is_relax) with_tir.insert(function.module);
    }
    std::erase_if(outline_.functions,
                  [&](const FunctionText& function) { return !with_tir.contains(function.module); });
  }

  void read_line(size_t start) {
    start_ = std::min(start, text_.size());
    line_ = text_.substr(start_, text_.find('\n', start_) - start_);
    code_ = trim(line_);
    ++number_;
  }

  void advance() { read_line(start_ + line_.size() + 1); }
  bool is_blank() const { return code_.empty() || code_[0] == '#'; }

  void report(ir::Diagnostic::Severity severity, std::string text, std::string help) {
    const Location location{number_, static_cast<uint32_t>(code_.data() - line_.data() + 1),
                            static_cast<uint32_t>(code_.size())};
    diagnostics_.push_back({severity, location, std::move(text), std::move(help)});
  }

  /// The offset in the line of an `@T.prim_func`. A logger may have put its own words before it.
  size_t find_decorator() {
    constexpr std::string_view kName = ".prim_func";
    size_t name = line_.find(kName);
    // The script that made the dump may have been pasted with it, and mention `prim_func_pass`.
    while (name != kNowhere && !leading_name(line_.substr(name + kName.size())).empty())
      name = line_.find(kName, name + 1);
    const size_t at = name == kNowhere ? kNowhere : line_.rfind('@', name);
    if (at == kNowhere || contains(line_.substr(at, name - at), " ")) return kNowhere;
    const std::string_view rest = trim(line_.substr(name + kName.size()));
    if (rest.starts_with("def ") || (rest.starts_with('(') && contains(rest, ") def ")) || rest.starts_with("\\n")) {
      lost_line_breaks_ = true;
      report(ir::Diagnostic::Error,
             "this function has lost its line breaks, and with them the indentation that gives it meaning",
             "write `mod.script()` straight to a file, or copy it from a fenced block");
      return kNowhere;
    }
    const bool ends_line = rest.empty() || rest[0] == '#' || rest[0] == '(';
    return ends_line && !contains(line_.substr(0, at), "#") ? at : kNowhere;
  }

  /// A PrimFunc whose decorator was left behind in copying, or is spelt in another way.
  bool is_bare_function() const {
    return code_.starts_with("def ") && !follows_macro_ &&
           (contains(code_, ": T.Buffer") || contains(code_, ": T.Tensor") || contains(code_, ": T.handle"));
  }

  void read_decorated(size_t at, bool is_relax = false) {
    const FunctionText function{
        .first_line = number_, .prefix = is_relax ? "T" : leading_name(line_.substr(at + 1)), .is_relax = is_relax};
    const size_t line_start = start_;
    const size_t start = trim(line_.substr(0, at)).empty() ? start_ : start_ + at;
    Continuation continuation(text_, start);
    do {
      advance();
    } while (start_ < text_.size() && !code_.starts_with("def ") &&
             (is_blank() || (continuation.holds_at(start_) && !starts_definition(code_))));
    // Prose may end a line with the decorator's name.
    if (start != line_start && !contains(code_, "def ")) return;
    read_function(function, start);
  }

  /// Reads from the `def` line to the last line that is indented further or continues such a line.
  void read_function(FunctionText function, size_t start) {
    if (code_.starts_with("def ")) {
      function.name = leading_name(trim(code_.substr(4)));
      const Indent indent = measure_indent(line_);
      if (in_module_ && indent[1] <= module_indent_) leave_module();
      Continuation continuation(text_, start_);
      for (advance(); start_ < text_.size(); advance()) {
        const Indent own = measure_indent(line_);
        if (is_blank() || own[0] > indent[0] || own[1] > indent[1]) continue;
        if (starts_definition(code_) || is_fence(code_) || !continuation.holds_at(start_)) break;
      }
    }
    function.text = text_.substr(start, start_ - start);
    function.module = module_;
    if (in_module_) function.module_name = module_name_;
    function.import = import_;
    // The comments that head the next function of a dump were read with this one.
    const size_t import = function.text.rfind("# from tvm.script import tir");
    if (import != kNowhere) note_import(function.text.substr(import, function.text.find('\n', import) - import));
    if (import != kNowhere) function.text = drop_trailing_comments(function.text);
    outline_.functions.push_back(function);
    gap_ = Gap::AfterFunction;
    searches_ = 0;
    follows_macro_ = false;
  }

  static std::string_view drop_trailing_comments(std::string_view text) {
    for (size_t last; (last = text.rfind('\n')) != kNowhere;) {
      const std::string_view code = trim(text.substr(last + 1));
      if (!code.empty() && code[0] != '#') break;
      text = text.substr(0, last);
    }
    return text;
  }

  void note_import(std::string_view line) {
    if (contains(line, "tvm.script") && contains(line, "import") && contains(line, "tir")) {
      import_ = contains(line, "tirx") || contains(line, "s_tir") ? FunctionText::Tirx : FunctionText::Tir;
    }
  }

  void leave_module() {
    ++module_;
    in_module_ = false;
  }

  void read_other_line() {
    note_import(code_);
    if (is_blank()) return;
    follows_macro_ = code_[0] == '@' && (contains(code_, ".macro") || contains(code_, ".inline"));
    if (code_.starts_with("class ")) {
      leave_module();
      in_module_ = true;
      module_name_ = leading_name(trim(code_.substr(6)));
      module_indent_ = measure_indent(line_)[1];
    }
    if (starts_definition(code_) || code_.starts_with("if __name__")) gap_ = Gap::OtherCode;
    if (is_fence(code_)) gap_ = Gap::Prose;
    check_for_stray();
    note_constant();
  }

  /// Reports the first line of a gap that seems to be part of a function.
  void check_for_stray() {
    if (gap_ == Gap::AfterFunction && (looks_like_tir() || is_wrapped_tail())) {
      outline_.functions.back().is_cut_short = true;
      report(ir::Diagnostic::Error, "this line looks like TIR, but it is outside the function above it",
             "indent it as the function's body, or remove the less indented line that ends the function early");
      gap_ = Gap::Reported;
    }
    const bool binds_thread = contains(code_, ".launch_thread(") || contains(code_, ".thread_binding(");
    if (gap_ != Gap::Reported && code_.data() != line_.data() &&
        (binds_thread || (gap_ == Gap::Prose && looks_like_tir()))) {
      report(ir::Diagnostic::Warning, "this line looks like TIR, but it is in no `@T.prim_func`, so it is skipped", "");
      gap_ = Gap::Reported;
    }
  }

  /// Whether the last function mentions `name` as a buffer. Each call searches it, so a file cannot ask for many.
  bool is_buffer(std::string_view name) {
    constexpr size_t kMaxSearches = 100;
    if (name.empty() || outline_.functions.empty() || ++searches_ > kMaxSearches) return false;
    const FunctionText& function = outline_.functions.back();
    return contains(function.text, fmt::format("{}[", name)) ||
           contains(function.text, fmt::format("{}: {}.", name, function.prefix)) ||
           contains(function.text, fmt::format("{} = {}.", name, function.prefix));
  }

  std::string dialect() const {
    return fmt::format("{}.", outline_.functions.empty() ? "T" : outline_.functions.back().prefix);
  }

  bool looks_like_tir() {
    const std::string_view name = leading_name(code_);
    const std::string_view rest = code_.substr(name.size());
    if (code_.starts_with(dialect())) return code_.ends_with(')');
    if (name == "with" || name == "for" || name == "if" || name == "while") return contains(rest, " " + dialect());
    if (rest.starts_with(": " + dialect()) || rest.starts_with(" = " + dialect())) return !contains(rest, "TypeVar");
    if (name == "Module" && rest.starts_with('.')) return code_.ends_with(')') && contains(rest, "_kernel");
    return rest.starts_with('[') && contains(rest.substr(rest.find(']') + 1), "=") && is_buffer(name);
  }

  /// Whether this could be the end of the function's last line, which a terminal or an editor wrapped.
  bool is_wrapped_tail() {
    const std::string_view function = outline_.functions.back().text;
    if (function.data() + function.size() != line_.data() || function.ends_with("\n\n")) return false;
    if (!code_.ends_with(')') && !code_.ends_with(']')) return false;
    const std::string_view head = code_.substr(0, code_.rfind('['));
    const std::string_view name(std::find_if_not(head.rbegin(), head.rend(), is_name_byte).base(), head.end());
    return contains(code_, " " + dialect()) || is_buffer(name);
  }

  void note_constant() {
    const std::string_view name = leading_name(code_);
    std::string_view rest = trim(code_.substr(name.size()));
    const size_t equals = rest.find('=');
    if (name.empty() || equals > 2 || rest.starts_with("==")) return;
    // Only a plain assignment at the top of a script is sure to run. Any other makes the value unknown.
    const bool is_sure =
        equals == 0 && rest.size() <= kMaxValueBytes && (code_.data() == line_.data() || contains(rest, "TypeVar("));
    const std::string_view value = is_sure ? trim(rest.substr(1)) : std::string_view();
    const auto [entry, is_new] = outline_.constants.emplace(name, value);
    if (!is_new && entry->second != value) entry->second = {};
  }

  void explain_absence() {
    const auto fail = [&](const char* text, const char* help) {
      diagnostics_.push_back({ir::Diagnostic::Error, {}, text, help});
    };
    if (contains(text_, "primfn(")) {
      fail("this is the `primfn` text that TVM printed up to 0.11, which rounds its float constants",
           "dump TVMScript instead, with `print(mod.script())`");
    } else if (contains(text_, "def @") || contains(text_, "#[version") || contains(text_, "fn (%")) {
      fail("this is Relay, which describes a graph and holds no `@T.prim_func`",
           "dump TIR during `relay.build`, with a pass under `tir.add_lower_pass` that prints `func.script()`");
    } else if (contains(text_, "@R.function")) {
      fail("this module holds only Relax functions, and no `@T.prim_func`",
           "dump it after `LegalizeOps`, or better after `FuseTIR`");
    } else if (contains(text_, "__kernel")) {
      fail("this is OpenCL, and holds no `@T.prim_func`", "give the TIR that it was generated from");
    } else if (text_.find_first_not_of(" \t\n") == kNowhere) {
      fail("the input is empty", "give the text of `mod.script()`, which holds a `@T.prim_func`");
    } else {
      fail("found no `@T.prim_func` in the input", "give the text of `mod.script()`, with each function's first lines");
    }
  }

  std::string_view text_;
  ir::Diagnostics& diagnostics_;
  Outline outline_;

  // The current line: its offset and number, all of it, and that part which is not white space.
  size_t start_ = 0;
  uint32_t number_ = 0;
  std::string_view line_;
  std::string_view code_;

  size_t searches_ = 0;
  size_t module_ = 0;
  uint32_t module_indent_ = 0;
  bool in_module_ = false;
  std::string_view module_name_;
  FunctionText::Import import_ = FunctionText::None;
  bool follows_macro_ = false;
  /// What the lines since the last function have been.
  enum class Gap : uint8_t { Prose, AfterFunction, OtherCode, Reported } gap_ = Gap::Prose;
  bool lost_line_breaks_ = false;
};

}  // namespace

Outline find_functions(std::string_view text, ir::Diagnostics& diagnostics) { return Finder(text, diagnostics).run(); }

}  // namespace tir2cl::frontend
