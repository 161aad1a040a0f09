// Every statement has a location, which the passes hand on and the OpenCL printer reports for each line. A function
// with a new schedule has no text for those to point into. So it is printed, and its statements are moved to the lines
// of that listing, which are counted as if the listing followed the source.

#include "driver/report/tracing.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "codegen/pipeline.h"
#include "driver/preparing.h"
#include "ir/print/listing.h"
#include "ir/walk.h"

namespace tir2cl::driver::html {
namespace {

/// Gives each statement the next of `lines`, in the order of `visit`.
ir::Block relocate(const ir::Block& block, std::vector<uint32_t>::const_iterator& line) {
  ir::Block result;
  for (const ir::Stmt& stmt : block) {
    const ir::Location location{*line++};
    const ir::Stmt moved = map_parts(stmt, nullptr, [&](const ir::Block& inner) { return relocate(inner, line); });
    result.push_back(make_stmt(moved->form, location));
  }
  return result;
}

/// The launches in order. With `in_loops` false, without those in a loop of the host.
void find_launches(const ir::Block& block, bool in_loops, ir::Block& launches) {
  for (const ir::Stmt& stmt : block) {
    if (stmt->as<ir::Kernel>() != nullptr) {
      launches.push_back(stmt);
    } else if (in_loops || stmt->as<ir::For>() == nullptr) {
      for_each_block(stmt, [&](const ir::Block& inner) { find_launches(inner, in_loops, launches); });
    }
  }
}

ir::Block launches_of(const ir::Function& function, bool in_loops = true) {
  ir::Block launches;
  find_launches(function.body, in_loops, launches);
  return launches;
}

using Traces = std::map<ir::Stmt, KernelTrace>;

/// Several stages may have been joined into one launch, and a launch that was not raised has none.
void add_schedules(const ir::Function& function, std::span<const schedule::StageSchedule> stages, Traces& traces) {
  for (const ir::Stmt& launch : launches_of(function)) {
    std::unordered_set<ir::Memory> written = ir::written_memories({launch});
    const auto is_part = [&](const schedule::StageSchedule& stage) {
      return stage.line == launch->location.line && written.contains(stage.tensor);
    };
    auto stage = std::ranges::find_if(stages, is_part);
    for (; stage != stages.end() && is_part(*stage); stage = stages.begin()) {
      written.erase(stage->tensor);
      traces[launch].schedules.push_back(stage->text);
      stages = {stage + 1, stages.end()};
    }
  }
}

/// The statements of a winner all stand at the function's first line, and only the search knows better.
void add_schedules(const ir::Function& function, std::span<const tune::ScheduledKernel> kernels, Traces& traces) {
  const ir::Block launches = launches_of(function, /*in_loops=*/false);
  for (size_t i = 0; launches.size() == kernels.size() && i < launches.size(); ++i) {
    KernelTrace& trace = traces[launches[i]];
    if (kernels[i].location.line != 0) trace.source_lines = {kernels[i].location.line};
    if (!kernels[i].schedule.empty()) trace.schedules = {kernels[i].schedule};
  }
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(std::min(lines.back().size() + 1, text.size())))
    lines.push_back(text.substr(0, text.find('\n')));
  return lines;
}

/// The statement that starts at the line `first`, with all that is indented under it.
std::string statement_at(std::span<const std::string_view> lines, size_t first) {
  const auto indentation = [&](size_t line) { return lines[line].find_first_not_of(' '); };
  std::string text(lines[first]);
  for (size_t line = first + 1; line < lines.size() && indentation(line) > indentation(first); ++line)
    text.append("\n").append(lines[line]);
  return text;
}

/// Moves the function to its listing. Gives the trace of each launch under its line there.
std::map<uint32_t, KernelTrace> move_to_listing(ir::Function& function, uint32_t lines_before, Traces traces) {
  const ir::Block old_launches = launches_of(function);
  ir::Listing listing = ir::to_listing(function);
  for (uint32_t& line : listing.lines) line += lines_before;
  auto first = listing.lines.cbegin();
  function.body = relocate(function.body, first);

  const std::vector<std::string_view> lines = split_lines(listing.text);
  std::map<uint32_t, KernelTrace> by_line;
  const ir::Block launches = launches_of(function);
  for (size_t i = 0; i < launches.size(); ++i) {
    const uint32_t line = launches[i]->location.line;
    KernelTrace& trace = by_line[line] = traces[old_launches[i]];
    trace.scheduled = std::make_shared<Excerpt>(Excerpt{"", line, 1, statement_at(lines, line - lines_before - 1)});
    if (!trace.source_lines.empty()) continue;
    ir::visit({old_launches[i]}, [&](const ir::Stmt& stmt) { trace.source_lines.insert(stmt->location.line); });
  }
  return by_line;
}

/// A thread axis is no statement, so its line of OpenCL has the origin of the launch. This moves it on to the first
/// line of the kernel's TIR that names the axis.
void link_thread_axes(std::string_view opencl, const Excerpt& tir, uint32_t launch, std::vector<uint32_t>& origins) {
  const std::vector<std::string_view> opencl_lines = split_lines(opencl);
  const std::vector<std::string_view> tir_lines = split_lines(tir.text);
  const size_t end = std::min<size_t>(std::ranges::max(origins), tir.first_line + tir_lines.size());
  for (const ir::ThreadTag tag : {ir::ThreadTag{false, 0}, {false, 1}, {false, 2}, {true, 0}, {true, 1}, {true, 2}}) {
    const std::string read = fmt::format(" = get_{}_id({});", tag.is_item ? "local" : "group", tag.dimension);
    const auto declaration = std::ranges::find_if(opencl_lines, [&](auto line) { return line.ends_with(read); });
    uint32_t line = launch;
    while (line < end && tir_lines[line - tir.first_line].find(to_string(tag)) == std::string_view::npos) ++line;
    if (declaration != opencl_lines.end() && line < end) origins[declaration - opencl_lines.begin()] = line;
  }
}

void add_notes(const std::multimap<uint32_t, std::string>& notes, KernelTrace& trace) {
  std::set<uint32_t> lines = trace.source_lines;
  lines.insert(trace.origins.begin(), trace.origins.end());
  lines.erase(0);
  for (const uint32_t line : lines) {
    for (auto [note, end] = notes.equal_range(line); note != end; ++note) {
      if (std::ranges::count(trace.notes, note->second) == 0) trace.notes.push_back(note->second);
    }
  }
}

}  // namespace

TracedProgram trace(const ir::Function& function, const SourceExcerpts& source, const CompileOptions& options,
                    const Winner& winner) {
  codegen::Options explaining = options.codegen;
  explaining.explain = true;
  ir::Diagnostics diagnostics;
  std::vector<schedule::StageSchedule> stages;
  auto [prepared, rest] = winner.tir.empty() ? with_schedule(function, {explaining, diagnostics}, &stages)
                                             : with_winner(winner.tir, function, explaining);
  std::map<uint32_t, KernelTrace> rescheduled;
  if (!winner.tir.empty() || schedule::needs_schedule(function, explaining)) {
    Traces traces;
    add_schedules(prepared, stages, traces);
    add_schedules(prepared, winner.schedules, traces);
    rescheduled = move_to_listing(prepared, source.last_line(), std::move(traces));
  }
  codegen::Generated generated = codegen::generate(std::move(prepared), {rest, diagnostics});
  generated.program.plan.build_options = options.build_options;

  std::multimap<uint32_t, std::string> notes;
  for (const ir::Diagnostic& each : diagnostics) {
    if (each.severity == ir::Diagnostic::Note) notes.emplace(each.location.line, each.text);
  }
  TracedProgram traced{std::move(generated.program)};
  for (size_t i = 0; i < generated.origins.size(); ++i) {
    std::vector<uint32_t>& origins = generated.origins[i];
    // The first line that has an origin is the signature, which stands for the launch.
    const auto signature = std::ranges::find_if(origins, [](uint32_t line) { return line != 0; });
    const uint32_t launch = signature == origins.end() ? 0 : *signature;
    KernelTrace& kernel = traced.kernels.emplace_back(rescheduled[launch]);
    for (const ExcerptPtr& tir : kernel.scheduled ? std::vector{kernel.scheduled} : source.around({launch}))
      link_thread_axes(traced.program.kernels[i].source, *tir, launch, origins);
    if (!kernel.scheduled) kernel.source_lines.insert(origins.begin(), origins.end());
    kernel.source_lines.erase(0);
    kernel.source = source.around(kernel.source_lines);
    kernel.origins = std::move(origins);
    add_notes(notes, kernel);
  }
  return traced;
}

}  // namespace tir2cl::driver::html
