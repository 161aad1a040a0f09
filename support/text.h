#pragma once

#include <string>
#include <string_view>

namespace tir2cl {

/// A text file's bytes as UTF-8 without a byte order mark, with `\n` between lines, and without what terminals and
/// web pages add: colour codes, no-break spaces and page or end marks. Locations count in the result.
/// Throws InputError if the mark says UTF-16 and the rest is not.
std::string normalize_text(std::string_view bytes);

}  // namespace tir2cl
