#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace tir2cl::runtime {

/// Keeps its keys in the order in which they were added.
using Json = nlohmann::ordered_json;

/// The text of a document that people read and edit. The arrays and objects under `listed_keys` get a line for each
/// item, and all others stay on one line. The key of the document itself is "". Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& document, std::initializer_list<std::string_view> listed_keys = {});

}  // namespace tir2cl::runtime
