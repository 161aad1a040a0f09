#include "support/text.h"

#include <iconv.h>

#include <algorithm>
#include <memory>
#include <type_traits>

#include "support/error.h"

namespace tir2cl {
namespace {

std::string from_utf16(std::string bytes) {
  const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"),
                                                                                    iconv_close);
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  if (in_left != 0) throw InputError("the input starts as UTF-16, but the rest of it is not");
  text.resize(text.size() - out_left);
  return text;
}

/// Appends what stands for the start of `rest`, and gives the number of bytes used.
size_t replace_mark(std::string_view rest, std::string& text) {
  const auto replace = [&](size_t length, const char* replacement) {
    text += replacement;
    return length;
  };
  if (rest.starts_with("\r\r\n")) return replace(3, "\n");
  if (rest.starts_with("\r\n")) return replace(2, "\n");
  if (rest.starts_with('\r')) return replace(1, "\n");
  if (rest.starts_with("\xC2\xA0")) return replace(2, " ");
  if (rest.starts_with("\xEF\xBB\xBF")) return 3;
  if (rest.starts_with('\f') || rest.starts_with('\x1A')) return 1;
  if (rest.starts_with("\x1B[")) {
    const size_t end = rest.find_first_not_of("0123456789;", 2);
    if (end != std::string_view::npos && rest[end] == 'm') return end + 1;
  }
  text += rest[0];
  return 1;
}

}  // namespace

std::string normalize_text(std::string_view bytes) {
  std::string decoded;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) bytes = decoded = from_utf16(std::string(bytes));
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto is_plain = [](char c) { return (c >= ' ' && c <= '~') || c == '\n'; };
    const size_t plain = std::ranges::find_if_not(bytes, is_plain) - bytes.begin();
    text += bytes.substr(0, plain);
    bytes.remove_prefix(plain);
    if (!bytes.empty()) bytes.remove_prefix(replace_mark(bytes, text));
  }
  return text;
}

}  // namespace tir2cl
