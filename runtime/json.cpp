#include "runtime/json.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/json_writer.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

/// Finds a key of a large object faster than `Json` does.
using Parsed = nlohmann::json;

// Readers recurse once per level, and a parsed document takes up to 40 times the memory of its text.
constexpr int64_t kMaxDepth = 256;
constexpr size_t kMaxBytes = size_t{32} << 20;

void append_json(const Json& json, std::string_view key, std::initializer_list<std::string_view> listed_keys,
                 size_t depth, std::string& text) {
  if (!json.is_structured() || json.empty()) {
    text += json.dump(-1, ' ', false, Json::error_handler_t::replace);
    return;
  }
  const bool is_listed = std::ranges::count(listed_keys, key) > 0;
  const std::string line_break = is_listed ? "\n" + std::string(2 * depth, ' ') : "";
  text += json.is_array() ? '[' : '{';
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (item != json.begin()) text += is_listed ? "," : ", ";
    if (is_listed) text += line_break + "  ";
    if (json.is_object()) text += json_string(item.key()) + ": ";
    append_json(*item, json.is_object() ? item.key() : std::string_view("[]"), listed_keys, depth + (is_listed ? 1 : 0),
                text);
  }
  text += line_break + (json.is_array() ? ']' : '}');
}

}  // namespace

struct JsonValue::Place {
  /// Shares ownership of the whole document.
  std::shared_ptr<const Parsed> json;
  std::shared_ptr<const Place> parent;
  /// The last part of the path.
  std::string step;

  static JsonValue child(const JsonValue& of, const Parsed& json, std::string step) {
    const std::shared_ptr<const Place>& parent = of.place_;
    return JsonValue(std::make_shared<Place>(Place{{parent->json, &json}, parent, std::move(step)}));
  }
};

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_text(const Json& document, std::initializer_list<std::string_view> listed_keys) {
  std::string text;
  append_json(document, "", listed_keys, 0, text);
  return text + "\n";
}

void check_json_structure(std::string_view text, size_t max_values) {
  int64_t depth = 0;
  size_t values = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    const bool opens = c == '[' || c == '{';
    if (c == ']' || c == '}') --depth;
    if (opens && ++depth > kMaxDepth) throw InputError(fmt::format("it nests deeper than the limit of {}", kMaxDepth));
    if ((opens || c == ',') && ++values > max_values)
      throw InputError(fmt::format("its JSON has more than the limit of {} values", max_values));
  }
}

void check_json_limits(std::string_view text) {
  if (text.size() > kMaxBytes) throw InputError(fmt::format("it is larger than the limit of {} MiB", kMaxBytes >> 20));
  check_json_structure(text, kMaxBytes);
}

JsonValue JsonValue::parse(std::string_view text) {
  check_json_limits(text);
  try {
    return JsonValue(std::make_shared<Place>(Place{std::make_shared<Parsed>(Parsed::parse(text))}));
  } catch (const Json::exception& error) {
    // What comes first is the library's own code for the error.
    const std::string_view message = error.what();
    throw InputError(fmt::format("it is not JSON:{:.300}", message.substr(message.find(']') + 1)));
  }
}

bool JsonValue::is_string() const { return place_->json->is_string(); }
bool JsonValue::is_array() const { return place_->json->is_array(); }
bool JsonValue::is_float() const { return place_->json->is_number_float(); }

std::string JsonValue::string() const {
  if (!is_string()) fail("must be a string");
  return place_->json->get<std::string>();
}

bool JsonValue::boolean() const {
  if (!place_->json->is_boolean()) fail("must be true or false");
  return place_->json->get<bool>();
}

int64_t JsonValue::integer() const {
  if (!place_->json->is_number_integer()) fail("must be an integer");
  return place_->json->get<int64_t>();
}

double JsonValue::number() const {
  if (!place_->json->is_number()) fail("must be a number");
  return place_->json->get<double>();
}

std::vector<JsonValue> JsonValue::items() const {
  if (!is_array()) fail("must be an array");
  std::vector<JsonValue> items;
  for (const Parsed& item : *place_->json)
    items.push_back(Place::child(*this, item, fmt::format("[{}]", items.size())));
  return items;
}

std::optional<JsonValue> JsonValue::find(const std::string& key) const {
  if (!place_->json->is_object()) fail("must be an object");
  const auto found = place_->json->find(key);
  if (found == place_->json->end() || found->is_null()) return std::nullopt;
  return Place::child(*this, *found, place_->parent ? "." + key : key);
}

JsonValue JsonValue::operator[](const std::string& key) const {
  if (std::optional<JsonValue> found = find(key)) return *found;
  fail(fmt::format("has no `{}`", key));
}

void JsonValue::fail(std::string_view text) const {
  std::string path;
  for (const Place* place = place_.get(); place != nullptr; place = place->parent.get()) path.insert(0, place->step);
  throw InputError(path.empty() ? fmt::format("it {}", text) : fmt::format("`{}` {}", path, text));
}

}  // namespace tir2cl::runtime
