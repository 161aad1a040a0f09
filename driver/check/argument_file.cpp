#include "driver/check/argument_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/folder.h"
#include "runtime/json_writer.h"
#include "runtime/npy.h"
#include "support/file.h"
#include "support/joined_text.h"

namespace tir2cl::driver {
namespace {

using runtime::Json;

constexpr int kFormat = 1;

/// The member of an object, or an empty object.
Json object_at(const Json& parent, const std::string& key) {
  Json member = parent.value(key, Json::object());
  if (!member.is_object()) throw InputError(fmt::format("`{}` needs an object", key));
  return member;
}

void refuse_other_keys(const Json& object, std::initializer_list<std::string_view> keys) {
  for (const auto& member : object.items()) {
    if (std::ranges::find(keys, member.key()) == keys.end())
      throw InputError(fmt::format("the key `{}` has no meaning here", member.key()));
  }
}

int64_t natural_number(const Json& value, const std::string& subject) {
  if (!value.is_number_unsigned()) throw InputError(fmt::format("{} needs an integer that is not negative", subject));
  return value.get<int64_t>();
}

std::map<std::string, int64_t> sizes_in(const Json& parent) {
  std::map<std::string, int64_t> sizes;
  for (const Json given = object_at(parent, "sizes"); const auto& size : given.items())
    sizes[size.key()] = natural_number(size.value(), fmt::format("the size `{}`", size.key()));
  return sizes;
}

bool is_in_a_shape(const runtime::FunctionPlan& function, const std::string& size) {
  std::set<std::string> names;
  for (const runtime::Variable& param : function.params) {
    for (const runtime::SizeExpr& extent : param.shape) collect_names(extent, names);
  }
  return names.contains(size);
}

Json parse_json(std::string_view text) {
  try {
    return Json::parse(text, nullptr, true, true);
  } catch (const Json::exception& error) {
    // What comes first is the library's own code for the error.
    const std::string_view message = error.what();
    throw InputError(fmt::format("it is not JSON:{:.300}", message.substr(message.find(']') + 1)));
  }
}

}  // namespace

ArgumentFile ArgumentFile::load(const std::filesystem::path& path) {
  return parse_file(path, [&](std::string_view text) {
    const Json json = parse_json(text);
    if (!json.is_object() || json.value("format", Json()) != kFormat)
      throw InputError(fmt::format("an argument file is an object with `\"format\": {}`", kFormat));
    refuse_other_keys(json, {"format", "sizes", "functions", "checksum"});
    ArgumentFile file;
    file.path_ = path;
    file.sizes_ = sizes_in(json);
    for (const Json functions = object_at(json, "functions"); const auto& function : functions.items()) {
      const Json stored = object_at(functions, function.key());
      refuse_other_keys(stored, {"sizes", "inputs", "waived_races", "calls"});
      Entry& entry = file.functions_[function.key()] = {sizes_in(stored)};
      for (const Json inputs = object_at(stored, "inputs"); const auto& input : inputs.items())
        entry.inputs[input.key()] = input.value().is_string() ? input.value().get<std::string>() : input.value().dump();
      for (const Json& line : stored.value("waived_races", Json::array()))
        entry.waived_races.insert(natural_number(line, "each line in `waived_races`"));
      if (stored.contains("calls")) entry.calls.emplace();
      for (const Json calls = object_at(stored, "calls"); const auto& caller : calls.items())
        (*entry.calls)[caller.key()] = natural_number(caller.value(), "each count in `calls`");
    }
    return file;
  });
}

ArgumentFile ArgumentFile::beside(const std::filesystem::path& source) {
  const std::filesystem::path path = argument_path(source);
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable) ? load(path) : ArgumentFile();
}

ArgumentFile ArgumentFile::of_source(const std::string& name, std::string_view text) {
  if (!is_folder(name)) return beside(name);
  ArgumentFile whole;
  const JoinedText files(name, text);
  std::map<std::string, int> repeats;
  for (const auto& [file, offset] : files.parts()) {
    // A dump's second function of one name is in `NAME-2.tir`, and the front end calls it `NAME_v2`.
    const std::string stem = std::filesystem::path(file).stem();
    const int number = ++repeats[stem.substr(0, stem.find('-'))];
    ArgumentFile part = beside(file);
    if (part.path_.empty()) continue;
    whole.path_ = std::filesystem::path(name) / "*.args.json";
    if (part.functions_.empty()) part.functions_[stem] = {};
    for (auto& [function, entry] : part.functions_) {
      std::set<uint32_t> lines;
      for (const uint32_t line : entry.waived_races) lines.insert(line + offset);
      entry.waived_races = lines;
      entry.common_sizes = part.sizes_;
      for (auto& [param, value] : entry.inputs) {
        if (value.ends_with(".npy")) value = std::filesystem::absolute(part.path_.parent_path() / value);
      }
      const bool is_repeat = number > 1 && stem.starts_with(function + "-");
      whole.functions_[is_repeat ? fmt::format("{}_v{}", function, number) : function] = entry;
    }
  }
  return whole;
}

std::map<std::string, int64_t> ArgumentFile::calls(const std::string& function) const {
  const auto found = functions_.find(function);
  return found != functions_.end() && found->second.calls ? *found->second.calls : std::map<std::string, int64_t>();
}

int64_t ArgumentFile::most_calls(const std::string& function) const {
  const auto found = functions_.find(function);
  if (found == functions_.end() || !found->second.calls) return 1;
  int64_t most = 0;
  for (const auto& caller : calls(function)) most = std::max(most, caller.second);
  return most;
}

ir::Diagnostics ArgumentFile::unused_entries(const std::vector<std::string>& functions) const {
  ir::Diagnostics warnings;
  for (const auto& [name, entry] : functions_) {
    if (std::ranges::count(functions, name) > 0) continue;
    warnings.push_back(
        {ir::Diagnostic::Warning,
         {},
         fmt::format("`{}` has arguments for `{}`, but there is no such function", path_.string(), name)});
  }
  return warnings;
}

verify::ReferenceOptions ArgumentFile::apply(const runtime::FunctionPlan& function,
                                             verify::ReferenceOptions options) const {
  const auto found = functions_.find(function.name);
  const Entry entry = found != functions_.end() ? found->second : Entry();
  verify::InputOptions& inputs = options.inputs;
  try {
    inputs.given.resize(function.params.size());
    for (const auto& [name, value] : entry.inputs) {
      const size_t param = find_param(function, name);
      const runtime::Variable& variable = function.params[param];
      if (inputs.given[param] || inputs.sizes.contains(variable.name)) continue;
      const auto literal = variable.shape.empty() ? runtime::Scalar::parse(variable.dtype, value) : std::nullopt;
      inputs.given[param] = literal ? runtime::Tensor(*literal) : runtime::load_npy(path_.parent_path() / value);
    }
    std::vector<std::optional<runtime::TensorView>> views;
    views.reserve(inputs.given.size());
    for (auto& given : inputs.given) views.push_back(given ? std::optional(given->view()) : std::nullopt);
    // A size that a tensor implies is not taken from the file.
    if (!path_.empty()) inputs.sizes = bind_arguments(function, views, inputs.sizes);
    for (const auto* sizes : {&entry.sizes, &entry.common_sizes, &sizes_}) {
      for (const auto& [name, value] : *sizes) {
        if (std::ranges::count(symbolic_sizes(function), name) > 0 || is_in_a_shape(function, name)) {
          inputs.sizes.try_emplace(name, runtime::Scalar::from_integer(runtime::DType::Int64, value));
        } else if (sizes == &entry.sizes) {
          throw InputError(fmt::format("`{}` has no size `{}`", function.name, name));
        }
      }
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("with the arguments in `{}`: {}", path_.string(), error.what()));
  }
  options.interpreter.waived_races.insert(entry.waived_races.begin(), entry.waived_races.end());
  return options;
}

std::vector<SavedFile> argument_files(const std::vector<verify::NamedArguments>& calls,
                                      const std::filesystem::path& folder) {
  std::vector<SavedFile> files;
  Json functions = Json::object();
  for (const verify::NamedArguments& call : calls) {
    Json& entry = functions[call.function] = Json::object();
    for (const auto& [name, value] : call.sizes) entry["sizes"][name] = value;
    for (const auto& [name, tensor] : call.inputs) {
      std::string file = (calls.size() > 1 ? call.function + "." : "") + name + ".npy";
      std::ranges::replace(file, '/', '_');
      entry["inputs"][name] = file;
      files.push_back({folder / file, to_npy(tensor), FileKind::Binary});
    }
  }
  const Json json = {{"format", kFormat}, {"functions", functions}};
  files.push_back({folder / "args.json", runtime::json_text(json, {"functions", "inputs"}), FileKind::Json});
  return files;
}

}  // namespace tir2cl::driver
