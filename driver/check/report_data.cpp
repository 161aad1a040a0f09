#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "driver/check/report.h"
#include "runtime/json.h"
#include "runtime/json_writer.h"
#include "runtime/text.h"

namespace tir2cl::driver {
namespace {

constexpr int kFormat = 1;

using runtime::Json;

template <class Items, class F>
Json array(const Items& items, F convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(std::invoke(convert, item));
  return list;
}

/// JSON has no infinity and no NaN, so they become strings.
void spell_non_finite(Json& json) {
  if (json.is_number_float() && !std::isfinite(json.get<double>())) json = fmt::format("{}", json.get<double>());
  if (json.is_structured()) std::for_each(json.begin(), json.end(), spell_non_finite);
}

Json value_of(runtime::Scalar value) {
  if (is_float(value.dtype)) return value.to_double();
  return is_signed_integer(value.dtype) ? Json(value.to_integer()) : Json(value.bits);
}

Json json_of(const DeviceName& device) { return {{"name", device.name}, {"driver", device.driver}}; }
Json json_of(const tune::Spread& spread) {
  return {{"median", spread.median}, {"p10", spread.low}, {"p90", spread.high}};
}
Json json_of(const verify::ChosenSizes& sizes) {
  Json json = Json::object();
  for (const auto& [name, value] : sizes) json[name] = value;
  return json;
}

std::string_view severity_of(const ir::Diagnostic& diagnostic) {
  constexpr std::string_view kNames[] = {"error", "warning", "note"};
  return kNames[diagnostic.severity];
}

Json json_of(const ir::Diagnostics& diagnostics) {
  return array(diagnostics, [](const ir::Diagnostic& diagnostic) -> Json {
    return {{"severity", severity_of(diagnostic)},
            {"line", diagnostic.location.line},
            {"column", diagnostic.location.column},
            {"text", diagnostic.text}};
  });
}

Json json_of(const verify::ParamComparison& comparison) {
  const Json worst = {{"index", Json::parse(comparison.index, nullptr, false)},
                      {"expected", value_of(comparison.expected)},
                      {"actual", value_of(comparison.actual)}};
  return {{"name", comparison.name},           {"small_integer_inputs", comparison.from_small_integers},
          {"elements", comparison.elements},   {"unequal", comparison.unequal},
          {"wrong", comparison.wrong},         {"rtol", comparison.tolerance.rtol},
          {"atol", comparison.tolerance.atol}, {"worst", comparison.unequal > 0 ? worst : Json()}};
}

Json json_of(const verify::Comparisons& comparisons) {
  return array(comparisons, [](const verify::ParamComparison& comparison) { return json_of(comparison); });
}

Json json_of(const Culprit& culprit) {
  return {{"kernel", culprit.kernel}, {"line", culprit.location.line}, {"output", json_of(culprit.comparison)}};
}

Json json_of(const verify::NeededInputs& needed) { return {{"names", needed.names}, {"reason", needed.reason}}; }

Json json_of(const verify::Proof& proof) {
  constexpr std::string_view kNames[] = {"not tried", "proved", "partial", "differs", "undecided"};
  return {{"status", kNames[proof.status]},
          {"sizes", array(proof.sizes, [](const verify::ChosenSizes& sizes) { return json_of(sizes); })},
          {"fixed", proof.fixed},
          {"detail", proof.detail},
          {"old_lines", array(proof.places[0], &ir::Location::line)},
          {"new_lines", array(proof.places[1], &ir::Location::line)}};
}

Json json_of(const verify::Witness& witness) {
  Json inputs = Json::object();
  for (size_t i = 0; const auto& [name, tensor] : witness.arguments.inputs) {
    const std::string& description = witness.descriptions[i++];
    inputs[name] = tensor.shape.empty()  ? to_string(tensor.get(0))
                   : description.empty() ? "seeded random values"
                                         : description;
  }
  const std::string& stray = witness.ruling.stray_store;
  return {{"sizes", json_of(witness.arguments.sizes)},
          {"inputs", inputs},
          {"stray_store", stray.empty() ? Json() : Json(stray)}};
}

Json json_of(const tune::SpeedRatio& speed) {
  return {{"ratio", speed.ratio},
          {"low", speed.low},
          {"high", speed.high},
          {"noise", speed.is_noise()},
          {"rounds", speed.rounds},
          {"old_us", json_of(speed.old_time)},
          {"new_us", json_of(speed.new_time)}};
}

Json json_of(const KernelBench& kernel) {
  return {{"kernel", kernel.kernel},
          {"line", kernel.line},
          {"global", kernel.global},
          {"local", kernel.local},
          {"launches", kernel.launches},
          {"us", json_of(kernel.time)},
          {"share", kernel.share},
          {"gflops", kernel.gflops},
          {"gb_per_s", kernel.gigabytes_per_second},
          {"layer", kernel.layer.empty() ? Json() : Json(kernel.layer)}};
}

Json json_of(const ModelBench& model) {
  const auto layer_json = [](const LayerBench& layer) -> Json {
    return {{"function", layer.function}, {"calls", layer.calls}, {"launches", layer.launches},
            {"us", layer.time},           {"share", layer.share}, {"gflops", layer.gflops}};
  };
  return {{"wall_us", json_of(model.wall_time)},         {"gaps_us", model.gaps},
          {"setup_launches", model.set_up_launches},     {"constant_bytes", model.memory.constants},
          {"temporary_bytes", model.memory.temporaries}, {"most_live_bytes", model.memory.most_live},
          {"layers", array(model.layers, layer_json)}};
}

Json json_of(const WrongLayer& wrong) {
  return {{"layer", wrong.layer},
          {"kernel", wrong.kernel.empty() ? Json() : Json(wrong.kernel)},
          {"line", wrong.line},
          {"fused_before", wrong.unseen},
          {"output", json_of(wrong.comparison)}};
}

Json json_of(const LayerReport& report) {
  const auto error_json = [](const Deviation& output) -> Json {
    return {{"name", output.name}, {"relative_rms", output.relative}, {"largest", output.largest}};
  };
  return {{"count", report.layers},
          {"compared", report.compared},
          {"first_wrong", report.first_wrong ? json_of(*report.first_wrong) : Json()},
          {"float16_errors", report.is_narrowed ? array(report.outputs, error_json) : Json()}};
}

/// `own_members` gives what follows the members that every kind of result has.
template <class Result, class F>
std::string document(std::span<const Result> results, F own_members) {
  const auto entry = [&](const Result& result) {
    Json members = {{"function", result.function},
                    {"device", json_of(result.device)},
                    {"chosen_sizes", json_of(result.chosen_sizes)}};
    members.update(own_members(result));
    spell_non_finite(members);
    return members;
  };
  return runtime::json_text({{"format", kFormat}, {"functions", array(results, entry)}}, {"functions"});
}

/// For an attribute or for content. What XML cannot hold becomes U+FFFD.
std::string xml_text(std::string_view text) {
  // The trip through JSON mends bytes that are not UTF-8.
  std::string valid = runtime::JsonValue::parse(runtime::json_string(text)).string();
  constexpr std::string_view kReplacement = "\uFFFD";
  for (const std::string_view forbidden : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (size_t at = valid.find(forbidden); at != std::string::npos; at = valid.find(forbidden, at))
      valid.replace(at, forbidden.size(), kReplacement);
  }
  std::string escaped;
  for (const char c : valid) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t' ? kReplacement : std::string_view(&c, 1);
    }
  }
  return escaped;
}

std::string junit_case(const CheckResult& result, const std::string& file) {
  std::string text;
  for (const ir::Diagnostic& diagnostic : result.diagnostics) {
    text += fmt::format("{}:{}:{}: {}: {}\n", file, diagnostic.location.line, diagnostic.location.column,
                        severity_of(diagnostic), diagnostic.text);
  }
  text = xml_text(text + details(result, file));
  const std::string_view tag = result.status >= CheckResult::DeviceFailed ? "error" : "failure";
  const std::string body = result.status == CheckResult::Passed
                               ? fmt::format("<system-out>{}</system-out>", text)
                               : fmt::format("<{0} message=\"{1}\">{2}</{0}>", tag, to_string(result.status), text);
  return fmt::format("<testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n", xml_text(file),
                     xml_text(result.function), result.seconds, body);
}

}  // namespace

std::string to_json(std::span<const CheckResult> results) {
  return document(results, [](const CheckResult& result) -> Json {
    return {{"status", to_string(result.status)},
            {"error", result.error.empty() ? Json() : Json(result.error)},
            {"diagnostics", json_of(result.diagnostics)},
            {"outputs", json_of(result.comparisons)},
            {"expectations", json_of(result.expectations)},
            {"first_wrong_kernel", result.culprit ? json_of(*result.culprit) : Json()},
            {"layers", result.layers ? json_of(*result.layers) : Json()},
            {"right_unoptimised", result.is_right_unoptimised ? Json(*result.is_right_unoptimised) : Json()},
            {"witness", result.witness ? json_of(*result.witness) : Json()},
            {"needed_inputs", result.needed_inputs ? json_of(*result.needed_inputs) : Json()},
            {"seconds", result.seconds}};
  });
}

std::string to_json(std::span<const DiffResult> results) {
  return document(results, [](const DiffResult& result) -> Json {
    return {{"verdict", to_string(result.verdict)},
            {"old_diagnostics", json_of(result.old_diagnostics)},
            {"new_diagnostics", json_of(result.new_diagnostics)},
            {"outputs", json_of(result.comparisons)},
            {"layers", result.layers ? json_of(*result.layers) : Json()},
            {"proof", json_of(result.proof)},
            {"inputs_tried", result.inputs_tried},
            {"witness", result.witness ? json_of(*result.witness) : Json()},
            {"needed_inputs", result.needed_inputs ? json_of(*result.needed_inputs) : Json()},
            {"emulated_half", result.is_half_emulated},
            {"speed", result.speed ? json_of(*result.speed) : Json()}};
  });
}

std::string to_json(std::span<const BenchResult> results) {
  return document(results, [](const BenchResult& result) -> Json {
    return {{"us", json_of(result.time)},
            {"calls", result.calls},
            {"emulated_half", result.is_half_emulated},
            {"model", result.model ? json_of(*result.model) : Json()},
            {"kernels", array(result.kernels, [](const KernelBench& kernel) { return json_of(kernel); })}};
  });
}

std::string to_junit(std::span<const CheckResult> results, const std::string& file) {
  const auto count = [&](CheckResult::Status status) {
    return std::ranges::count(results, status, &CheckResult::status);
  };
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" "
      "errors=\"{}\">\n{}</testsuite>\n</testsuites>\n",
      xml_text(file), results.size(), count(CheckResult::Faulty) + count(CheckResult::Mismatch),
      count(CheckResult::DeviceFailed) + count(CheckResult::NeedsInputs),
      runtime::join(results, "", [&](const CheckResult& result) { return junit_case(result, file); }));
}

std::string to_trace(std::span<const BenchResult> results) {
  std::vector<Json> events;
  for (size_t track = 1; const BenchResult& result : results) {
    events.push_back(
        Json{{"ph", "M"}, {"name", "thread_name"}, {"pid", 1}, {"tid", track}, {"args", {{"name", result.function}}}});
    for (const TraceEvent& event : result.trace) {
      const KernelBench& kernel = result.kernels[event.kernel];
      events.push_back(Json{{"ph", "X"},
                            {"name", kernel.kernel},
                            {"pid", 1},
                            {"tid", track},
                            {"ts", event.start},
                            {"dur", event.duration},
                            {"args", {{"line", kernel.line}, {"device", result.device.name}}}});
    }
    ++track;
  }
  return runtime::json_text(Json::object({{"traceEvents", events}}), {"traceEvents"});
}

}  // namespace tir2cl::driver
