#include <fmt/core.h>
#include <nanobind/stl/filesystem.h>

#include "driver/check/request.h"
#include "graph/raise/raise.h"
#include "graph/walk.h"
#include "ir/render.h"
#include "ir/walk.h"
#include "python/native/binding.h"

namespace tir2cl::python {
namespace {

using driver::CompileOptions;
using driver::Source;
using runtime::Program;
using Path = std::filesystem::path;
using Texts = std::vector<std::pair<std::string, std::string>>;

Texts texts_of(const std::vector<runtime::KernelSource>& kernels) {
  Texts texts;
  for (const runtime::KernelSource& kernel : kernels) texts.emplace_back(kernel.name, kernel.source);
  return texts;
}

void construct_options(CompileOptions* self, const std::string& function, int level, const std::string& target,
                       bool keep_launches, bool tvm_memory, bool explain, const std::string& build_options,
                       const Path& records, const std::vector<std::string>& constants, bool float16, bool tir_only) {
  if (level < 0 || level > 3) throw UsageError(fmt::format("`level` is from 0 to 3, and not {}", level));
  new (self) CompileOptions{
      {target.empty() ? codegen::adreno() : codegen::find_target(target), level, keep_launches, explain, tvm_memory},
      function,
      build_options,
      records,
      constants,
      tir_only};
  self->codegen.float16 = float16;
}

Job compile(const Source& source, const CompileOptions& options) {
  return Job::start([=](const Monitor& monitor) { return Output(source, driver::compile(source, options, monitor)); });
}

/// A plan that has only each function's parameters.
Job signatures(const Source& source) {
  return Job::start([=](const Monitor&) {
    ir::Diagnostics warnings;
    runtime::Plan plan;
    for (const ir::Function& each : driver::parse(source, {}, warnings))
      plan.functions.push_back(driver::signature(each));
    return runtime::to_json(plan);
  });
}

/// Whether every kernel becomes stages.
Job is_raised(const Source& source) {
  return Job::start([=](const Monitor&) {
    ir::Diagnostics warnings;
    bool is_whole = true;
    for (const ir::Function& each : driver::parse(source, {}, warnings)) {
      graph::Graph graph = graph::raise(each);
      graph::for_each_leaf(graph.nodes, [&](const graph::Node& node) {
        const auto* opaque = std::get_if<graph::Opaque>(&node);
        is_whole &= opaque == nullptr || !ir::holds<ir::Kernel>({opaque->stmt});
      });
    }
    return is_whole;
  });
}

nb::bytes tvm_bytes(const Output& output, bool since_021) {
  using enum runtime::TvmLayout;
  const runtime::TvmModule module{output.compiled.tvm_kernels, runtime::join_kernels(output.compiled.program.kernels)};
  const std::string bytes = to_tvm_bytes(module, since_021 ? Since021 : Before021);
  return nb::bytes(bytes.data(), bytes.size());
}

void write_files(const Texts& files) {
  std::vector<OutputFile> outputs;
  for (const auto& [path, contents] : files) outputs.push_back({path, contents});
  replace_files(outputs);
}

}  // namespace

std::vector<Message> messages_of(const ir::Diagnostics& diagnostics) {
  std::vector<Message> messages;
  for (const auto& [severity, location, text, help] : diagnostics)
    messages.emplace_back(severity, location.line, location.column, Text{text}, Text{help});
  return messages;
}

Output::Output(const Source& source, driver::Compiled compiled)
    : compiled(std::move(compiled)), rendered{ir::render(this->compiled.diagnostics, source.name, source.text, false)} {
  this->compiled.functions.clear();
}

void bind_compiling(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Source>(module, "Source")
      .def(nb::init<std::string, std::string>())
      .def_ro("name", &Source::name)
      .def_prop_ro("text", [](const Source& self) { return Text{self.text}; });
  nb::class_<CompileOptions>(module, "Options")
      .def("__init__", construct_options, "function"_a, "level"_a, "target"_a, "keep_launches"_a, "tvm_memory"_a,
           "explain"_a, "build_options"_a, "records"_a, "constants"_a, "float16"_a, "tir_only"_a)
      .def("aim_at", driver::aim_at);
  nb::class_<Program>(module, "Program")
      .def("source", [](const Program& self) { return runtime::source_text(self); })
      .def("kernels", [](const Program& self) { return texts_of(self.kernels); })
      .def("plan", [](const Program& self) { return runtime::to_json(self.plan); });
  nb::class_<Output>(module, "Output")
      .def_prop_ro("program", [](const Output& self) -> const Program& { return self.compiled.program; })
      .def_ro("rendered", &Output::rendered)
      .def("messages", [](const Output& self) { return messages_of(self.compiled.diagnostics); })
      .def("tvm_bytes", tvm_bytes)
      .def("save", [](const Output& self, const Path& path, const std::vector<Path>& inputs) {
        return driver::save_files(driver::output_files(self.compiled, path), inputs);
      });

  module.def("read_source", driver::read_source);
  module.def("compile", compile);
  module.def("signatures", signatures);
  module.def("is_raised", is_raised);
  module.def("load_program", runtime::load_program);
  module.def("split_kernels", [](const std::string& text) { return texts_of(runtime::split_kernels(text)); });
  module.def("needs_own_plan", [](const std::string& text) { return runtime::needs_own_plan(text); });
  module.def("write_files", write_files);
}

}  // namespace tir2cl::python
