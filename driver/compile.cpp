#include "driver/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "attention/form.h"
#include "codegen/finish/passes.h"
#include "codegen/pipeline.h"
#include "codegen/plan_builder.h"
#include "driver/folder.h"
#include "driver/preparing.h"
#include "frontend/frontend.h"
#include "frontend/limits.h"
#include "graph/print.h"
#include "graph/walk.h"
#include "ir/constants.h"
#include "ir/print/printer.h"
#include "ir/render.h"
#include "ir/walk.h"
#include "runtime/json.h"
#include "schedule/planner.h"
#include "support/file.h"
#include "support/parallel.h"
#include "tune/records.h"

namespace tir2cl::driver {
namespace {

void throw_if_failed(const Source& source, const ir::Diagnostics& diagnostics) {
  if (std::ranges::count(diagnostics, ir::Diagnostic::Error, &ir::Diagnostic::severity) > 0)
    throw CompileError(source, diagnostics);
}

/// Calls `work` for every function in parallel, and gathers what each has to say in the functions' order.
void for_each_function(const Source& source, size_t count, const codegen::Options& options,
                       ir::Diagnostics& diagnostics, const std::function<void(size_t, const codegen::Context&)>& work) {
  std::vector<ir::Diagnostics> found(count);
  parallel_for(count, [&](size_t i) {
    try {
      work(i, {options, found[i]});
    } catch (const ir::ProgramError& error) {
      found[i].push_back(error.diagnostic);
    }
    std::ranges::stable_sort(found[i], {}, [](const ir::Diagnostic& message) { return message.location.line; });
  });
  for (const ir::Diagnostics& more : found) diagnostics.insert(diagnostics.end(), more.begin(), more.end());
  throw_if_failed(source, diagnostics);
}

codegen::Generated generate_untuned(const ir::Function& function, const codegen::Context& context,
                                    const std::set<std::string>& taken) {
  if (!schedule::needs_schedule(function, context.options)) {
    if (context.options.float16) {
      context.warn(function.location,
                   fmt::format("`--float16` changes nothing, since `{}` keeps its schedule", function.name),
                   "add `-O3`, which schedules it anew");
    }
    return codegen::generate(function, context, taken);
  }
  const auto [scheduled, rest] = with_schedule(function, context);
  ir::Diagnostics found;
  codegen::Generated generated = codegen::generate(scheduled, {rest, found}, taken);
  // A new schedule may read past an edge on purpose. Only what also holds of the function as written is worth a
  // warning.
  if (std::erase_if(found, [](const ir::Diagnostic& each) { return each.severity == ir::Diagnostic::Warning; }) > 0) {
    const codegen::Options literal{.target = rest.target, .level = 0};
    try {
      codegen::guard_bounds(codegen::lower(function, {literal, found}), {literal, found});
    } catch (const ir::ProgramError&) {
      // The function's own schedule is not the one that runs.
    }
  }
  context.diagnostics.insert(context.diagnostics.end(), found.begin(), found.end());
  return generated;
}

std::vector<ir::Function> read_functions(const Source& source, const CompileOptions& options,
                                         ir::Diagnostics& warnings) {
  const std::string& function = options.function;
  ir::Diagnostics diagnostics;
  std::vector<ir::Function> functions =
      frontend::parse(source.text, diagnostics, function, options.tir_only || options.codegen.keep_launches);
  const auto chosen = std::ranges::find(functions, function, &ir::Function::name);
  // What is wrong with the other functions of a dump does not keep this one from being used.
  if (chosen != functions.end()) {
    uint32_t first_line = chosen->location.line;
    uint32_t last_line = first_line;
    visit(chosen->body, [&](const ir::Stmt& stmt) {
      if (stmt->location.line != 0) first_line = std::min(first_line, stmt->location.line);
      last_line = std::max(last_line, stmt->location.line);
    });
    std::ranges::copy_if(diagnostics, std::back_inserter(warnings), [&](const ir::Diagnostic& message) {
      return message.severity != ir::Diagnostic::Error && message.location.line >= first_line &&
             message.location.line <= last_line;
    });
    return {*chosen};
  }
  throw_if_failed(source, diagnostics);
  if (!function.empty()) {
    runtime::Plan names;
    for (const ir::Function& each : functions) names.functions.push_back({each.name});
    runtime::find_function(names, function);
  }
  warnings.insert(warnings.end(), diagnostics.begin(), diagnostics.end());
  return functions;
}

/// Each name or position applies to all the functions that have such a parameter, and one of them must.
void mark_constants(std::vector<ir::Function>& functions, const std::vector<std::string>& constants) {
  if (constants.empty()) return;
  std::vector<runtime::FunctionPlan> signatures;
  std::ranges::transform(functions, std::back_inserter(signatures), signature);
  std::vector<std::vector<size_t>> positions(functions.size());
  for (const std::string& constant : constants) {
    size_t lacking = 0;
    for (size_t i = 0; i < functions.size(); ++i) {
      try {
        positions[i].push_back(runtime::find_param(signatures[i], constant));
      } catch (const InputError&) {
        if (++lacking == functions.size()) throw;
      }
    }
  }
  for (size_t i = 0; i < functions.size(); ++i) functions[i] = with_constants(std::move(functions[i]), positions[i]);
}

}  // namespace

Source read_source(const std::string& path) {
  if (is_folder(path)) return {path, read_folder(path)};
  return {path == "-" ? "<stdin>" : path, read_file(path, frontend::kMaxInputBytes)};
}

CompileError::CompileError(const Source& source, ir::Diagnostics diagnostics)
    : InputError(ir::render(diagnostics, source.name, source.text, false)),
      diagnostics(std::move(diagnostics)),
      coloured(ir::render(this->diagnostics, source.name, source.text, true)) {}

std::vector<ir::Function> parse(const Source& source, const CompileOptions& options, ir::Diagnostics& warnings) {
  std::vector<ir::Function> functions = read_functions(source, options, warnings);
  try {
    mark_constants(functions, options.constants);
  } catch (const ir::ProgramError& error) {
    throw CompileError(source, {error.diagnostic});
  }
  return functions;
}

Compiled compile(const Source& source, const CompileOptions& options, const Monitor& monitor) {
  monitor.begin(source.name, "parsing");
  ir::Diagnostics warnings;
  Compiled result = compile(source, parse(source, options, warnings), options, monitor);
  result.diagnostics.insert(result.diagnostics.begin(), warnings.begin(), warnings.end());
  return result;
}

Compiled compile(const Source& source, std::vector<ir::Function> functions, const CompileOptions& options,
                 const Monitor& monitor) {
  std::vector<std::string> winners(functions.size());
  if (options.records.empty()) return compile_tuned(source, std::move(functions), winners, options, monitor);
  if (options.codegen.keep_launches)
    throw UsageError("tuned kernels have launches of their own, so `--records` cannot go with `--keep-launches`");
  const tune::Records records = tune::Records::load(options.records);
  ir::Diagnostics missing;
  for_each_function(source, functions.size(), options.codegen, missing, [&](size_t i, const codegen::Context& context) {
    const tune::Record* record = find_record(records, functions[i], options);
    if (record != nullptr) {
      winners[i] = record->tir;
    } else {
      context.warn(functions[i].location,
                   fmt::format("`{}` is compiled plainly: no record matches this text, device, driver and build "
                               "options, or its winner fails the exact test",
                               functions[i].name),
                   "`tir2cl tune` with the same `--records` tunes what is missing");
    }
  });
  Compiled result = compile_tuned(source, std::move(functions), winners, options, monitor);
  result.diagnostics.insert(result.diagnostics.begin(), missing.begin(), missing.end());
  return result;
}

Compiled compile_tuned(const Source& source, std::vector<ir::Function> functions,
                       const std::vector<std::string>& winners, const CompileOptions& options, const Monitor& monitor) {
  Compiled result{.functions = std::move(functions)};
  const auto generate = [&](size_t i, const codegen::Context& context, const std::set<std::string>& taken) {
    if (winners[i].empty()) return generate_untuned(result.functions[i], context, taken);
    // What could be said of a winner has no place in the user's file.
    ir::Diagnostics ignored;
    const auto [winner, rest] = with_winner(winners[i], result.functions[i], context.options);
    try {
      return codegen::generate(winner, {rest, ignored}, taken);
    } catch (const ir::ProgramError& error) {
      // The winner kept to the limits of the device that it was tuned on, and the target's may be lower.
      context.warn(result.functions[i].location,
                   fmt::format("`{}` is compiled plainly, since its tuned version does not fit: {}",
                               result.functions[i].name, error.diagnostic.text),
                   "give `tir2cl tune` the same `--target`");
      return generate_untuned(result.functions[i], context, taken);
    }
  };
  std::vector<codegen::Generated> parts(result.functions.size());
  std::mutex counting;
  size_t done = 0;
  for_each_function(source, parts.size(), options.codegen, result.diagnostics,
                    [&](size_t i, const codegen::Context& context) {
                      monitor.poll();
                      monitor.begin(result.functions[i].name, "compiling");
                      parts[i] = generate(i, context, {});
                      const std::lock_guard lock(counting);
                      if (monitor.progress) monitor.progress(++done, parts.size(), result.functions[i].name);
                    });

  std::set<std::string> taken;
  for (size_t i = 0; i < parts.size(); ++i) {
    auto& [program, tvm_kernels, origins] = parts[i];
    // Modules that were split apart may each have a `main_kernel`.
    if (std::ranges::any_of(program.kernels, [&](const auto& kernel) { return taken.contains(kernel.name); })) {
      ir::Diagnostics repeated;
      for_each_function(source, 1, options.codegen, repeated,
                        [&](size_t, const codegen::Context& context) { parts[i] = generate(i, context, taken); });
    }
    for (const runtime::KernelSource& kernel : program.kernels) taken.insert(kernel.name);
    std::ranges::move(program.kernels, std::back_inserter(result.program.kernels));
    std::ranges::move(tvm_kernels, std::back_inserter(result.tvm_kernels));
    result.program.plan.functions.push_back(std::move(program.plan.functions[0]));
  }
  result.program.plan.build_options = options.build_options;
  result.program.keeps_launches = options.codegen.keep_launches;
  runtime::assign_id(result.program);
  return result;
}

ir::Function advance_to(std::string_view stage, ir::Function function, const codegen::Context& context) {
  if (stage == kStages.front()) return function;
  const auto [scheduled, rest] = with_schedule(std::move(function), context);
  return stage == "scheduled" ? scheduled : codegen::advance_to(stage, scheduled, {rest, context.diagnostics});
}

std::string dump_ir(const Source& source, const CompileOptions& options, const std::string& stage,
                    ir::Diagnostics& warnings) {
  const std::vector<ir::Function> functions = parse(source, options, warnings);
  std::vector<std::string> texts(functions.size());
  for_each_function(source, texts.size(), options.codegen, warnings, [&](size_t i, const codegen::Context& context) {
    if (stage != "graph") {
      texts[i] = to_string(driver::advance_to(stage, functions[i], context));
      return;
    }
    const graph::Graph graph = schedule::prepare_graph(functions[i], schedule::typical_sizes(functions[i]), context);
    texts[i] = graph::to_string(graph);
    graph::for_each_opaque(
        graph.nodes, [&](const graph::Opaque& each) { texts[i] += each.attention ? to_string(*each.attention) : ""; });
  });
  std::string text;
  for (const std::string& each : texts) text += (text.empty() ? "" : "\n") + each;
  return text;
}

std::vector<SavedFile> output_files(const Compiled& compiled, const std::filesystem::path& path) {
  std::vector<SavedFile> files{{path, runtime::source_text(compiled.program), FileKind::Sealed}};
  // A pipe or a device such as /dev/null has nothing beside it.
  if (is_stream(path)) return files;
  std::string plan = runtime::to_json(compiled.program.plan);
  try {
    runtime::check_json_limits(plan);
  } catch (const InputError& error) {
    throw InputError(fmt::format("the plan could not be read back, so it is not saved: {}", error.what()));
  }
  files.push_back({runtime::plan_path(path), std::move(plan), FileKind::Json, true});
  files.push_back(
      {runtime::tvm_meta_path(path), runtime::to_tvm_meta_json(compiled.tvm_kernels), FileKind::Sealed, true});
  return files;
}

runtime::FunctionPlan signature(const ir::Function& function) { return codegen::build_signature(function, {}); }

}  // namespace tir2cl::driver
