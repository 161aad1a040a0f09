#include "driver/records.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <sstream>

#include "frontend/frontend.h"
#include "ir/printer.h"
#include "ir/walk.h"
#include "runtime/hash.h"
#include "runtime/json.h"
#include "support/file.h"

namespace tir2cl::driver {
namespace {

using runtime::json_string;
using runtime::JsonValue;

constexpr int64_t kFormat = 1;
constexpr std::string_view kOpening = R"({"tir2cl_record": )";

/// Nothing for the start of a record whose write was cut off.
std::optional<Record> parse_record(const std::string& line) {
  std::optional<JsonValue> parsed;
  try {
    parsed = JsonValue::parse(line);
  } catch (const InputError&) {
    if (line.starts_with(kOpening) || kOpening.starts_with(line)) return std::nullopt;
    throw InputError("this is not a tuning record");
  }
  const JsonValue& json = *parsed;
  if (const int64_t format = json["tir2cl_record"].integer(); format != kFormat) {
    throw InputError(
        fmt::format("this record has format {}, and this release of tir2cl reads format {}", format, kFormat));
  }
  return Record{json["key"].string(),      json["function"].string(),      json["device"].string(),
                json["driver"].string(),   json["build_options"].string(), json["tir"].string(),
                json["plain_us"].number(), json["tuned_us"].number(),      json["complete"].boolean()};
}

}  // namespace

std::string record_key(ir::Function function) {
  function.name = "main";
  return runtime::content_hash(to_string(ir::map_kernels(std::move(function), [](ir::Kernel kernel, ir::Location) {
    kernel.name.clear();
    kernel.arguments.clear();
    return kernel;
  })));
}

Records Records::load(const std::filesystem::path& path) { return parse_file(path, parse); }

Records Records::parse(std::string_view text) {
  Records records;
  std::istringstream lines{std::string(text)};
  size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      if (auto record = parse_record(line)) records.add(std::move(*record));
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", number, error.what()));
    }
  }
  return records;
}

const Record* Records::find(const std::string& key, const std::string& device, const std::string& driver,
                            const std::string& build_options) const {
  const Record* found = nullptr;
  for (const Record& record : records_) {
    if (record.key != key || record.build_options != build_options ||
        (!device.empty() && (record.device != device || record.driver != driver)))
      continue;
    if (found != nullptr && found->device != record.device) {
      throw InputError(fmt::format("`{}` was tuned on both {} and {}\nhelp: choose one with `--device` or `--remote`",
                                   record.function, found->device, record.device));
    }
    found = &record;
  }
  return found;
}

void append_record(const std::filesystem::path& path, const Record& record) {
  // The first line break ends whatever a killed process left unfinished.
  const std::string line = fmt::format(
      "\n{}{}, \"function\": {}, \"key\": {}, \"device\": {}, \"driver\": {}, \"build_options\": {}, \"complete\": {}, "
      "\"plain_us\": {:.3f}, \"tuned_us\": {:.3f}, \"tir\": {}}}\n",
      kOpening, kFormat, json_string(record.function), json_string(record.key), json_string(record.device),
      json_string(record.driver), json_string(record.build_options), record.is_complete, record.plain_microseconds,
      record.tuned_microseconds, json_string(record.tir));
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  // A short write sets no error.
  errno = file < 0 ? errno : ENOSPC;
  const bool is_written = file >= 0 && write(file, line.data(), line.size()) == std::ssize(line);
  const std::string reason = std::strerror(errno);
  if (file >= 0) close(file);
  if (!is_written) throw InputError(fmt::format("cannot write `{}`: {}", path.string(), reason));
}

ir::Function tuned_function(const std::string& tir, const ir::Function& original) {
  ir::Diagnostics diagnostics;
  std::vector<ir::Function> functions = frontend::parse(tir, diagnostics);
  if (functions.size() != 1) {
    throw ir::ProgramError(
        original.location,
        "the tuning record of this function is damaged" + (diagnostics.empty() ? "" : ": " + diagnostics[0].text),
        "remove its line from the records file, and tune it again");
  }
  ir::Function function = std::move(functions[0]);
  function.name = original.name;
  function.location = original.location;
  function.body = ir::rewrite(function.body, [&](const ir::Stmt& stmt, ir::Block& out) {
    out.push_back(ir::make_stmt(stmt->form, original.location));
  });
  return function;
}

}  // namespace tir2cl::driver
