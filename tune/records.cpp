#include "tune/records.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>

#include "frontend/frontend.h"
#include "ir/print/printer.h"
#include "ir/walk.h"
#include "runtime/hash.h"
#include "support/file.h"
#include "verify/equivalence/exact.h"

namespace tir2cl::tune {
namespace {

using Json = nlohmann::ordered_json;

/// A function's record has the first format, and a kernel's the second.
constexpr int64_t kFunctionFormat = 1;
constexpr int64_t kKernelFormat = 2;
constexpr std::string_view kOpening = R"({"tir2cl_record":)";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The library would convert a float to an integer without checking its range.
void check_integers(const Json& json) {
  for (const char* key : {"tir2cl_record", "tried", "sizes"}) {
    // A loop over a lone value visits just that value.
    for (const Json& value : json.value(key, Json())) {
      if (value.is_number_float())
        throw InputError(
            fmt::format("this tuning record is damaged: `{}` holds {}, not an integer", key, value.dump()));
    }
  }
}

Record function_record_from(const Json& json) {
  Record record{json.at("key"), json.at("function"), json.at("device"),   json.at("driver"),  json.at("build_options"),
                json.at("tir"), json.at("plain_us"), json.at("tuned_us"), json.at("complete")};
  record.is_proved = json.value("proved", false);
  record.target = json.value("target", "");
  record.sizes = json.value("sizes", record.sizes);
  record.spent_seconds = json.value("spent_s", 0.0);
  record.tried = json.value("tried", record.tried);
  return record;
}

KernelRecord kernel_record_from(const Json& json) {
  return {json.at("kernel"), json.at("device"),   json.at("driver"),  json.at("build_options"), json.at("target"),
          json.at("sizes"),  json.at("complete"), json.at("spent_s"), json.at("measured")};
}

/// Adds nothing for a blank, or for what is left of a record whose write was cut off.
void parse_record(std::string_view text, bool may_be_any_part, Records& records) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find_first_not_of(" \t\r") == std::string::npos) return;
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object() && (may_be_any_part || text.starts_with(kOpening) || kOpening.starts_with(text))) return;
  if (!json.contains("tir2cl_record")) throw InputError("this is not a tuning record");
  check_integers(json);
  try {
    const int64_t format = json.at("tir2cl_record");
    if (format == kFunctionFormat) return records.add(function_record_from(json));
    if (format == kKernelFormat) return records.add(kernel_record_from(json));
    throw InputError(fmt::format("this record has format {}, and this release of tir2cl reads formats {} and {}",
                                 format, kFunctionFormat, kKernelFormat));
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("this tuning record is damaged: {}", error.what()));
  }
}

bool have_same_params(const ir::Function& first, const ir::Function& second) {
  return std::ranges::equal(first.parameters, second.parameters, [](const ir::Parameter& a, const ir::Parameter& b) {
    const auto describe = [](const ir::Parameter& parameter) {
      return to_string(ir::Function{.name = "f", .parameters = {parameter}});
    };
    return describe(a) == describe(b);
  });
}

/// Whether the exact test accepts a record's winner in the place of `function`. Where `must_be_complete`, it has to do
/// so for all sizes and all data, since nothing else shows that the record is this function's.
bool passes_exact_test(const Record& record, const ir::Function& function, bool must_be_complete) {
  const ir::Function winner = tuned_function(record.tir, function);
  if (!have_same_params(function, winner)) return false;
  const verify::ExactTest test(function, winner);
  verify::Call call;
  for (const ir::Function* each : {&function, &winner}) {
    for (const ir::Var& size : each->sizes) call.sizes.try_emplace(size->name, 37 + 2 * call.sizes.size());
  }
  for (size_t i = 0; must_be_complete && i < function.parameters.size() + function.sizes.size(); ++i) {
    if (test.concrete().contains(i)) return false;
  }
  return test.run(call).verdict == verify::ExactResult::Same;
}

void append_line(const std::filesystem::path& path, const Json& json) {
  // The first line break ends whatever a killed process left unfinished.
  append_durably(path, "\n" + json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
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
      // After a power cut, the blocks of a file that never reached the disk read as zeros.
      const bool has_hole = line.find('\0') != std::string::npos && text.find(kOpening) != std::string::npos;
      std::istringstream pieces(line);
      for (std::string piece; std::getline(pieces, piece, '\0');) parse_record(piece, has_hole, records);
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", number, error.what()));
    }
  }
  return records;
}

const Record* Records::find(const ir::Function& function, const RecordOrigin& origin,
                            const std::function<bool(const Record&)>& is_wanted) const {
  const std::string key = record_key(function);
  std::vector<const Record*> own;
  std::vector<const Record*> others;
  for (auto record = records_.rbegin(); record != records_.rend(); ++record) {
    const bool is_from_device =
        origin.device.empty() || (record->device == origin.device && record->driver == origin.driver);
    if (!is_from_device || record->build_options != origin.build_options || (is_wanted && !is_wanted(*record)))
      continue;
    (record->key == key ? own : others).push_back(&*record);
    if (record->key == key && record->device != own[0]->device) {
      throw InputError(fmt::format("`{}` was tuned on both {} and {}\nhelp: choose one with `--device` or `--remote`",
                                   record->function, record->device, own[0]->device));
    }
  }
  for (const Record* record : own) {
    if (record->is_proved || record->tir.empty() || passes_exact_test(*record, function, false)) return record;
  }
  // The first release printed scheduled TensorIR in another way, so the keys that it gave such functions match nothing.
  for (const Record* record : others) {
    try {
      if (!record->is_proved && !record->tir.empty() && passes_exact_test(*record, function, true)) return record;
    } catch (const ir::ProgramError&) {
      // A damaged record is reported for its own function, and not for every other.
    }
  }
  return nullptr;
}

const KernelRecord* Records::find(const KernelRecord& like) const {
  const auto identity = [](const KernelRecord& record) {
    return std::tie(record.key, record.device, record.driver, record.build_options, record.target, record.sizes);
  };
  const auto latest = std::find_if(kernels_.rbegin(), kernels_.rend(),
                                   [&](const KernelRecord& record) { return identity(record) == identity(like); });
  return latest != kernels_.rend() ? &*latest : nullptr;
}

void append_record(const std::filesystem::path& path, const Record& record) {
  const Json json = {{"tir2cl_record", kFunctionFormat},
                     {"function", record.function},
                     {"key", record.key},
                     {"device", record.device},
                     {"driver", record.driver},
                     {"build_options", record.build_options},
                     {"target", record.target},
                     {"sizes", record.sizes},
                     {"complete", record.is_complete},
                     {"proved", record.is_proved},
                     {"spent_s", record.spent_seconds},
                     {"tried", record.tried},
                     {"plain_us", record.plain_microseconds},
                     {"tuned_us", record.tuned_microseconds},
                     {"tir", record.tir}};
  append_line(path, json);
}

void append_record(const std::filesystem::path& path, const KernelRecord& record) {
  append_line(path, {{"tir2cl_record", kKernelFormat},
                     {"kernel", record.key},
                     {"device", record.device},
                     {"driver", record.driver},
                     {"build_options", record.build_options},
                     {"target", record.target},
                     {"sizes", record.sizes},
                     {"complete", record.is_complete},
                     {"spent_s", record.spent_seconds},
                     {"measured", record.measured}});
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

}  // namespace tir2cl::tune
