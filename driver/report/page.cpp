// Writes the content as JSON into the page, whose scripts build all that is seen. Users' text reaches the page only
// this way, and the scripts put it only into text nodes and canvases.

#include <unordered_map>

#include "driver/check/report.h"
#include "driver/report/assets.h"
#include "driver/report/content.h"
#include "runtime/json_writer.h"

namespace tir2cl::driver::html {
namespace {

using runtime::Json;

constexpr std::string_view kPlaceOfData = "REPORT_DATA";

Json as_json(const adreno::MachineCode& code) {
  return {{"full", code.listing.full_registers},
          {"half", code.listing.half_registers},
          {"waves", code.listing.waves},
          {"privateBytes", code.private_memory_bytes},
          {"localBytes", code.local_memory_bytes},
          {"maxGroup", code.max_group_size},
          {"instructions", code.listing.instructions.all}};
}

Json as_json(const KernelBench& launch) {
  return {{"kernel", launch.kernel},  {"layer", launch.layer},
          {"global", launch.global},  {"local", launch.local},
          {"count", launch.launches}, {"time", launch.time.median},
          {"gflops", launch.gflops},  {"gigabytes", launch.gigabytes_per_second}};
}

Json as_json(const BenchResult& times) {
  Json json{{"median", times.time.median},      {"low", times.time.low},
            {"high", times.time.high},          {"calls", times.calls},
            {"device", describe(times.device)}, {"emulatesHalf", times.is_half_emulated},
            {"launches", Json::array()}};
  for (const KernelBench& launch : times.kernels) json["launches"].push_back(as_json(launch));
  if (times.model) {
    json["model"] = {{"wallTime", times.model->wall_time.median},
                     {"constantBytes", times.model->memory.constants},
                     {"temporaryBytes", times.model->memory.temporaries}};
  }
  return json;
}

Json as_json(const DiffResult& result, const std::string& details) {
  Json json{{"verdict", to_string(result.verdict)}, {"agrees", result.agrees()}, {"details", details}};
  if (const std::optional<tune::SpeedRatio>& speed = result.speed) {
    json["race"] = {{"before", speed->old_time.median},
                    {"after", speed->new_time.median},
                    {"ratio", speed->ratio},
                    {"low", speed->low},
                    {"high", speed->high},
                    {"isNoise", speed->is_noise()}};
  }
  return json;
}

Json as_json(const TuneResult& result) {
  Json json{{"before", result.plain_time},
            {"after", result.tuned_time},
            {"hasWinner", !result.tir.empty()},
            {"isRecorded", result.is_from_records},
            {"tried", result.tried},
            {"wrong", result.wrong},
            {"failed", result.failed},
            {"progress", Json::array()}};
  for (const tune::Milestone& each : result.progress)
    json["progress"].push_back({{"seconds", each.seconds}, {"tried", each.tried}, {"time", each.microseconds}});
  return json;
}

class DataWriter {
 public:
  explicit DataWriter(const Content& content) : content_(content) {}

  Json run() && {
    const Registers& registers = content_.registers;
    Json data{{"version", kVersion},
              {"command", content_.command},
              {"files", content_.files},
              {"options", content_.options},
              {"device", content_.device},
              {"isAdreno", content_.is_adreno},
              {"unchanged", content_.unchanged},
              {"callers", content_.callers},
              {"whyNoRoofs", content_.why_no_roofs},
              {"mesa",
               {{"version", registers.mesa_version},
                {"model", registers.adreno_model},
                {"whyMissing", registers.why_missing}}},
              {"functions", Json::array()}};
    if (const std::optional<Roofs>& roofs = content_.roofs) {
      data["roofs"] = {
          {"gflops", roofs->gflops}, {"gigabytes", roofs->gigabytes_per_second}, {"copiedBytes", roofs->copied_bytes}};
    }
    for (const FunctionContent& function : content_.functions) data["functions"].push_back(write(function));
    data["excerpts"] = std::move(excerpts_);
    return data;
  }

 private:
  Json write(const FunctionContent& function) {
    Json json{{"name", function.name}, {"sides", Json::array()}};
    for (const Side& side : function.sides) json["sides"].push_back(write(side));
    if (function.difference != nullptr) json["difference"] = as_json(*function.difference, function.details);
    if (function.search != nullptr) json["search"] = as_json(*function.search);
    return json;
  }

  Json write(const Side& side) {
    Json json{{"sizes", side.sizes}, {"flaggedLines", side.flagged_lines}, {"kernels", Json::array()}};
    if (side.times) {
      json["times"] = as_json(*side.times);
    } else {
      json["whyNoTimes"] = side.why_no_times;
    }
    std::set<std::string> in_calls;
    for (const runtime::FunctionPlan& plan : side.code.program.plan.functions) {
      for (const runtime::Launch* launch : launches_in(plan.steps)) in_calls.insert(launch->kernel);
    }
    for (size_t i = 0; i < side.code.kernels.size(); ++i) {
      const runtime::KernelSource& kernel = side.code.program.kernels[i];
      json["kernels"].emplace_back(write(kernel, side.code.kernels[i]))["isSetUp"] = !in_calls.contains(kernel.name);
    }
    return json;
  }

  Json write(const runtime::KernelSource& kernel, const KernelTrace& trace) {
    Json json{{"name", kernel.name},      {"opencl", kernel.source},
              {"origins", trace.origins}, {"sourceLines", trace.source_lines},
              {"source", Json::array()},  {"schedules", trace.schedules},
              {"notes", trace.notes}};
    for (const ExcerptPtr& excerpt : trace.source) json["source"].push_back(position_of(excerpt));
    if (trace.scheduled) json["scheduled"] = position_of(trace.scheduled);
    const Registers& registers = content_.registers;
    if (const auto code = registers.code.find(kernel.source); code != registers.code.end())
      json["registers"] = as_json(code->second);
    if (const auto failure = registers.failures.find(kernel.source); failure != registers.failures.end())
      json["mesaFailure"] = failure->second;
    return json;
  }

  /// Many kernels may come from one function, whose text is written once.
  size_t position_of(const ExcerptPtr& excerpt) {
    const auto [known, is_new] = positions_.try_emplace(excerpt, excerpts_.size());
    if (is_new) {
      excerpts_.push_back({{"file", excerpt->file},
                           {"firstLine", excerpt->first_line},
                           {"firstLineInFile", excerpt->first_line_in_file},
                           {"text", excerpt->text}});
    }
    return known->second;
  }

  const Content& content_;
  Json excerpts_ = Json::array();
  std::unordered_map<ExcerptPtr, size_t> positions_;
};

}  // namespace

std::string to_html(const Content& content) {
  const size_t place = kPageTemplate.find(kPlaceOfData);
  std::string page(kPageTemplate.substr(0, place));
  // Only `<` can end a script element or change how it is read, and in JSON it stands only inside strings.
  for (const char c : DataWriter(content).run().dump(-1, ' ', false, Json::error_handler_t::replace))
    page += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return page.append(kPageTemplate.substr(place + kPlaceOfData.size()));
}

}  // namespace tir2cl::driver::html
