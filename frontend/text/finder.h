#pragma once

#include <unordered_map>

#include "frontend/syntax/syntax.h"

namespace tir2cl::frontend {

/// The lines of one PrimFunc or Relax function, from its decorator on.
struct FunctionText {
  std::string_view text;
  uint32_t first_line = 0;
  /// What stands for TVM's dialect: the `T` of `@T.prim_func`.
  std::string_view prefix = "T";
  /// The same for all functions of one module, and for lone functions between two modules.
  size_t module = 0;
  /// The name after `def`, for when the rest cannot be parsed.
  std::string_view name;
  /// An error was reported for a later line that seems to belong to it.
  bool is_cut_short = false;
  /// The class that it stands in.
  std::string_view module_name = "Module";
  /// What the last import of the dialect before the function names.
  enum Import : uint8_t { None, Tir, Tirx } import = None;
  bool is_relax = false;
};

/// What a text holds at its top level, before any function is parsed.
struct Outline {
  std::vector<FunctionText> functions;
  /// The text of each `name = value` outside the functions. Empty for a name that is given different values.
  std::unordered_map<std::string_view, std::string_view> constants;
};

/// Finds the PrimFuncs among log lines, prose and other Python, and the Relax functions of their modules. Reports lines
/// that seem to have fallen out of a function, and, if there is no function, what the text is instead. `text` comes
/// from `normalize_text`.
Outline find_functions(std::string_view text, ir::Diagnostics& diagnostics);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace tir2cl::frontend
