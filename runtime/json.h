#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tir2cl::runtime {

/// `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// Throws InputError if the JSON text is larger, or nests deeper, than `JsonValue::parse` allows.
void check_json_limits(std::string_view text);

/// Throws InputError if the JSON text nests too deeply, or holds more than `max_values` values. This takes no memory,
/// whereas a parsed value takes up to a hundred bytes.
void check_json_structure(std::string_view text, size_t max_values);

/// A place in a JSON document. Asking for what is not there throws InputError, with a path such as `steps[2].global`.
class JsonValue {
 public:
  static JsonValue parse(std::string_view text);

  bool is_string() const;
  bool is_array() const;
  bool is_float() const;

  std::string string() const;
  bool boolean() const;
  /// A number above the range of `int64_t` keeps its 64 bits.
  int64_t integer() const;
  double number() const;
  std::vector<JsonValue> items() const;
  std::optional<JsonValue> find(const std::string& key) const;
  JsonValue operator[](const std::string& key) const;

  /// `read(item)` for each item of an array.
  template <class Read>
  auto map(Read read) const {
    std::vector<decltype(read(*this))> results;
    for (const JsonValue& item : items()) results.push_back(read(item));
    return results;
  }

  /// Throws "`PATH` text".
  [[noreturn]] void fail(std::string_view text) const;

 private:
  struct Place;
  explicit JsonValue(std::shared_ptr<const Place> place) : place_(std::move(place)) {}

  std::shared_ptr<const Place> place_;
};

}  // namespace tir2cl::runtime
