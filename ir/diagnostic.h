#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "support/error.h"

namespace tir2cl::ir {

/// A range within one line of the input, counted from 1 and in bytes. Line 0 means that there is no place.
struct Location {
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t length = 0;
};

/// One message for the user. Its text starts in lower case, quotes code in backticks and says what was found.
struct Diagnostic {
  enum Severity : uint8_t { Error, Warning, Note };
  Severity severity = Error;
  Location location;
  std::string text;
  /// What to do about it, if anything.
  std::string help;
};

using Diagnostics = std::vector<Diagnostic>;

/// Thrown for a fault in the program, and caught where work on one statement or function can be given up.
struct ProgramError : InputError {
  ProgramError(Location location, const std::string& text, std::string help = {})
      : InputError(text), diagnostic{Diagnostic::Error, location, text, std::move(help)} {}
  Diagnostic diagnostic;
};

}  // namespace tir2cl::ir
