#include "runtime/device_profile.h"

#include <fmt/core.h>

#include "runtime/json.h"
#include "runtime/json_writer.h"

namespace tir2cl::runtime {
namespace {

constexpr int64_t kFormat = 1;

/// Calls `visit(key, member)` for each key of a profile.
void for_each_key(auto& device, auto visit) {
  visit("name", device.name);
  visit("vendor", device.vendor);
  visit("version", device.version);
  visit("driver", device.driver);
  visit("gpu", device.is_gpu);
  visit("fp16", device.fp16);
  visit("fp64", device.fp64);
  visit("compute_units", device.compute_units);
  visit("max_group_size", device.max_group_size);
  visit("max_group_extents", device.max_group_extents);
  visit("local_memory_bytes", device.local_memory_bytes);
  visit("global_memory_bytes", device.global_memory_bytes);
  visit("max_allocation_bytes", device.max_allocation_bytes);
  visit("max_image", device.max_image);
  visit("max_read_images", device.max_read_images);
  visit("max_write_images", device.max_write_images);
  visit("max_argument_bytes", device.max_argument_bytes);
  visit("extensions", device.extensions);
}

void read_value(const JsonValue& json, std::string& text) { text = json.string(); }
void read_value(const JsonValue& json, bool& truth) { truth = json.boolean(); }

void read_value(const JsonValue& json, uint64_t& number) {
  if (json.integer() < 0) json.fail("must not be negative");
  number = json.integer();
}

void read_value(const JsonValue& json, std::array<uint64_t, 3>& numbers) {
  const std::vector<JsonValue> items = json.items();
  if (items.size() != numbers.size()) json.fail("must have three numbers");
  for (size_t axis = 0; axis < numbers.size(); ++axis) read_value(items[axis], numbers[axis]);
}

}  // namespace

std::string to_profile(const DeviceInfo& device, std::string_view remote) {
  Json profile{{"format", kFormat}, {"remote", remote}};
  for_each_key(device, [&](const char* key, const auto& value) { profile[key] = value; });
  return json_text(profile, {""});
}

DeviceInfo parse_profile(std::string_view text) {
  JsonValue json = JsonValue::parse(text);
  if (json.is_array()) {
    const std::vector<JsonValue> items = json.items();
    if (items.size() != 1)
      json.fail(
          fmt::format("has {} devices\nhelp: save one with `tir2cl devices --device TEXT -o FILE`", items.size()));
    json = items[0];
  }
  if (const int64_t format = json["format"].integer(); format != kFormat)
    json.fail(fmt::format("has format {}, and this release of tir2cl reads format {}", format, kFormat));
  DeviceInfo device;
  for_each_key(device, [&](const char* key, auto& value) { read_value(json[key], value); });
  for (const char* key : {"compute_units", "max_group_size"}) {
    if (json[key].integer() == 0) json[key].fail("must not be 0");
  }
  if (std::ranges::count(device.max_group_extents, 0) > 0) json["max_group_extents"].fail("must not hold a 0");
  device.images = device.max_image[0] > 0;
  return device;
}

}  // namespace tir2cl::runtime
