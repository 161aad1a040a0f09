#include <fmt/core.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>

#include "driver/check/folder_results.h"
#include "driver/check/request.h"
#include "driver/report/report.h"
#include "driver/tune.h"
#include "ir/render.h"
#include "python/native/binding.h"
#include "runtime/remote/fleet.h"

namespace tir2cl::python {
namespace {

using namespace driver;
using Tensors = std::vector<std::optional<runtime::Tensor>>;

/// What an Implementation is made of. That holds IR, and so has to be made and freed within a job.
struct Subject {
  std::optional<Source> tir;
  /// Kernels to run in place of compiling the TIR: a `.cl` file, or a program.
  std::string path;
  std::optional<runtime::Program> program;
  CompileOptions options;
  bool targets_device = true;
  /// An argument file, in place of the one beside the source.
  std::string arguments;

  Implementation read() const {
    Implementation result = !path.empty() ? from_opencl(path, tir, options)
                            : tir         ? from_tir(*tir, options)
                                          : Implementation{.options = options};
    if (program) result.kernels = program;
    result.targets_device = targets_device;
    if (!arguments.empty()) result.arguments = ArgumentFile::load(arguments);
    return result;
  }
};

Tensors tensors_for(const Signatures& signatures, const nb::dict& values) {
  if (values.size() == 0) return {};
  if (signatures.functions.size() != 1) {
    throw UsageError(fmt::format("arrays are for one function, and there are {}; choose with `function=`",
                                 signatures.functions.size()));
  }
  return tensors_of(signatures.functions[0], values);
}

verify::InputOptions inputs_for(const Signatures& signatures, const nb::dict& values, const Sizes& sizes,
                                uint64_t seed) {
  require_sizes(signatures.functions, bindings_of(sizes));
  return {tensors_for(signatures, values), bindings_of(sizes), seed};
}

Job signatures(const Subject& subject) {
  return Job::start([=](const Monitor&) { return Signatures{subject.read().signatures()}; });
}

/// Nothing stands for the reference interpreter.
using Where = std::optional<runtime::DeviceOptions>;

std::vector<DevicePtr> open(const Where& where) {
  if (!where) return {nullptr};
  std::vector<DevicePtr> devices;
  for (const runtime::DeviceOptions& each : runtime::remote::expand(*where).members)
    devices.push_back(runtime::open_device(each));
  return devices;
}

/// The interpreter may take as long over one run as a device may over one launch.
ir::interpreter::Options interpreter_for(const Where& where) {
  return {.timeout_seconds = where.value_or(runtime::DeviceOptions()).timeout_seconds};
}

std::string render(const ir::Diagnostics& diagnostics, const Implementation& side) {
  return ir::render(diagnostics, side.source.name, side.source.text, false);
}

std::vector<Text> as_texts(const std::vector<std::string>& notes) {
  std::vector<Text> texts;
  std::ranges::transform(notes, std::back_inserter(texts), [](const std::string& note) { return Text{note}; });
  return texts;
}

/// The results as JSON, each as the lines that `describe` gives, and the notes on files that were kept.
template <class Result, class Describe, class... Sources>
std::tuple<std::string, std::vector<Text>, std::vector<Text>> report(const std::vector<Result>& results,
                                                                     const std::vector<std::string>& notes,
                                                                     Describe describe, const Sources&... sources) {
  std::vector<Text> texts;
  texts.reserve(results.size());
  for (const Result& result : results) texts.push_back({describe(result)});
  return {to_json(with_own_lines(results, sources...)), texts, as_texts(notes)};
}

Job start_check(const Subject& subject, const Where& where, const verify::InputOptions& inputs,
                const Signatures& signatures, const nb::dict& expect, std::optional<double> rtol,
                std::optional<double> atol) {
  const CheckOptions options{{inputs, {rtol, atol}, interpreter_for(where)}, tensors_for(signatures, expect)};
  return Job::start([=](const Monitor& monitor) {
    const Implementation side = subject.read();
    return report(
        check(side, open(where), options, monitor), {},
        [&](const CheckResult& result) { return render(result.diagnostics, side) + details(result, side.source); },
        side.source);
  });
}

Job start_diff(const Subject& old_subject, const Subject& new_subject, const Where& where,
               const verify::InputOptions& inputs, std::optional<double> rtol, std::optional<double> atol,
               double seconds, std::optional<double> search_seconds, const std::string& witness_folder,
               const html::Request& request) {
  const DiffOptions options{{inputs, {rtol, atol}, interpreter_for(where)},
                            {.seconds = seconds},
                            search_seconds.value_or(verify::SearchRequest::kUsualSeconds)};
  return Job::start([=](const Monitor& monitor) {
    const Implementation old_side = old_subject.read();
    const Implementation new_side = new_subject.read();
    const html::Report page(request, {&old_side, &new_side});
    const std::vector<DevicePtr> devices = open(where);
    const std::vector<DiffResult> results = diff(old_side, new_side, devices, options, monitor);
    std::string kept;
    for (const std::string& note : save_files(witness_files(results, witness_folder), {}))
      kept += fmt::format("  {}\n", note);
    return report(
        results, page.write(results, devices[0], options, monitor),
        [&](const DiffResult& result) {
          return render(diagnostics_of(result, 0), old_side) + render(diagnostics_of(result, 1), new_side) +
                 details(result) + speed_details(result) + (result.witness ? kept : "");
        },
        old_side.source, new_side.source);
  });
}

Job start_bench(const Subject& subject, const Where& where, const verify::InputOptions& inputs, double warmup,
                double seconds, const html::Request& request) {
  const BenchOptions options{inputs, {warmup, seconds}, interpreter_for(where)};
  return Job::start([=](const Monitor& monitor) {
    const Implementation side = subject.read();
    const html::Report page(request, {&side});
    const std::vector<DevicePtr> devices = open(where);
    const std::vector<BenchResult> results = bench(side, devices, options, monitor);
    return report(
        results, page.write(results, devices[0], options, monitor),
        [&](const BenchResult& result) { return details(with_own_lines({result}, side.source)[0]); }, side.source);
  });
}

Job start_tune(const Source& source, const CompileOptions& compile, const runtime::DeviceOptions& where,
               const verify::InputOptions& inputs, double seconds, size_t trials, size_t jobs, bool keeps_to_target,
               const html::Request& request) {
  return Job::start([=](const Monitor& monitor) {
    const TuneOptions options{
        compile,        runtime::remote::expand(where).members, seconds, trials, jobs, inputs, compile.records,
        keeps_to_target};
    const Implementation side =
        request.path.empty() ? Implementation() : Subject{source, {}, {}, compile, !keeps_to_target}.read();
    const html::Report page(request, {&side});
    Tuned tuned = driver::tune(source, options, monitor);
    std::vector<std::string> notes;
    try {
      if (!tuned.failure) notes = page.write(tuned, options, monitor);
    } catch (const std::exception&) {
      // The error then carries the results.
      tuned.failure = std::current_exception();
    }
    const std::function<void()> raise_failure = [failure = tuned.failure] {
      if (failure) std::rethrow_exception(failure);
    };
    using Error = std::optional<double>;
    std::vector<std::tuple<std::string, std::string, double, double, size_t, size_t, size_t, bool, bool, Error, Error>>
        rows;
    rows.reserve(tuned.results.size());
    for (const TuneResult& result : tuned.results) {
      rows.emplace_back(result.function, result.device, result.plain_time, result.tuned_time, result.tried,
                        result.wrong, result.failed, result.is_from_records, result.is_half_emulated,
                        result.errors ? Error(result.errors->plain) : Error(),
                        result.errors ? Error(result.errors->tuned) : Error());
    }
    return std::tuple(Output(source, std::move(tuned.compiled)), tuned.tir, rows, as_texts(notes), raise_failure);
  });
}

}  // namespace

void bind_measuring(nb::module_& module) {
  nb::class_<Subject>(module, "Subject")
      .def(nb::init<std::optional<Source>, std::string, std::optional<runtime::Program>, CompileOptions, bool,
                    std::string>())
      .def("signatures", signatures);
  [[maybe_unused]] const nb::class_<verify::InputOptions> opaque(module, "Inputs");
  nb::class_<Signatures>(module, "Signatures").def("inputs", inputs_for);
  nb::class_<html::Request>(module, "Page")
      .def(nb::init<std::filesystem::path, std::vector<std::filesystem::path>, std::string>());
  module.def("check", start_check);
  module.def("diff", start_diff);
  module.def("bench", start_bench);
  module.def("tune", start_tune);
}

}  // namespace tir2cl::python
