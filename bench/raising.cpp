// Prints the share of the kernels in some TIR files that are raised to stages, and why the others are not.
//
//   raising [--print] [--inline] [--check] FILE...
//
// --print shows each graph, and --inline first inlines every producer that can be. --check runs the exact test of each
// graph against its function, with symbolic sizes at several values, and has the graph's plain kernels compiled.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <span>

#include "codegen/pipeline.h"
#include "frontend/frontend.h"
#include "graph/agreement.h"
#include "graph/plain.h"
#include "graph/print.h"
#include "graph/raise/raise.h"
#include "graph/rewrite/inline.h"
#include "graph/verify.h"
#include "graph/walk.h"
#include "support/file.h"
#include "support/parallel.h"

namespace tir2cl {
namespace {

constexpr double kCheckSeconds = 120;

size_t count_kernels(const ir::Block& block) {
  size_t count = 0;
  ir::visit(block, [&](const ir::Stmt& stmt) { count += stmt->as<ir::Kernel>() != nullptr ? 1 : 0; });
  return count;
}

class Survey {
 public:
  explicit Survey(std::set<std::string> flags) : flags_(std::move(flags)) {}

  void add(const std::string& place, const ir::Function& function) {
    const auto start = std::chrono::steady_clock::now();
    graph::Graph graph = graph::raise(function);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    times_.emplace_back(time.count(), place);
    kernels_ += count_kernels(function.body);
    graph::for_each_opaque(graph.nodes, [&](const graph::Opaque& opaque) {
      const size_t count = count_kernels({opaque.stmt});
      if (count > 0) opaque_[opaque.reason][place] += count;
      opaque_count_ += count;
    });
    for (const ir::Memory& temporary :
         flags_.contains("--inline") ? graph::temporaries(graph) : std::vector<ir::Memory>())
      graph = graph::inline_producer(graph, temporary).value_or(graph);
    if (flags_.contains("--print")) fmt::print("{} ({:.1f} ms)\n{}\n", place, time.count(), graph::to_string(graph));
    graph::verify(graph);
    if (flags_.contains("--check")) check(place, graph, function);
  }

  void fail(const std::string& place, std::string_view fault) {
    fmt::print("{}: {}\n", place, fault);
    std::fflush(stdout);
    has_failed_ = true;
  }

  /// Gives the exit status.
  int report() {
    for (const auto& [reason, places] : opaque_) {
      fmt::print("Not raised, since {}:\n", reason);
      for (const auto& [place, count] : places) fmt::print("  {} in {}\n", count, place);
    }
    if (times_.empty()) return 1;
    std::ranges::sort(times_);
    fmt::print("{} of {} kernels in {} functions are raised ({:.1f}%).\n", kernels_ - opaque_count_, kernels_,
               times_.size(), 100.0 * static_cast<double>(kernels_ - opaque_count_) / static_cast<double>(kernels_));
    fmt::print("The median function takes {:.1f} ms, and the slowest {:.1f} ms ({}).\n",
               times_[times_.size() / 2].first, times_.back().first, times_.back().second);
    if (flags_.contains("--check")) fmt::print("Exact tests: {} the same, {} undecided.\n", same_, undecided_);
    return has_failed_ ? 1 : 0;
  }

 private:
  void check(const std::string& place, const graph::Graph& graph, const ir::Function& function) {
    ir::Diagnostics ignored;
    codegen::generate(graph::plain_function(graph), {{}, ignored});
    const std::vector<std::vector<int64_t>> symbolic{{0}, {1}, {19, 5, 11}, {64, 65, 3}, {259, 2, 1}};
    for (const auto& sizes : function.sizes.empty() ? std::vector<std::vector<int64_t>>{{7, 3}} : symbolic) {
      const verify::ExactResult result = graph::agreement(graph, function, sizes, {.timeout_seconds = kCheckSeconds});
      if (result.verdict == result.Different) return fail(place, fmt::format("differs at size {}", sizes[0]));
      if (result.verdict == result.Undecided)
        fmt::print("{}: undecided at size {}: {}\n", place, sizes[0], result.reason);
      ++(result.verdict == result.Same ? same_ : undecided_);
    }
  }

  std::set<std::string> flags_;
  std::vector<std::pair<double, std::string>> times_;
  std::map<std::string, std::map<std::string, size_t>> opaque_;
  size_t kernels_ = 0, opaque_count_ = 0, same_ = 0, undecided_ = 0;
  bool has_failed_ = false;
};

int run(std::vector<std::string> arguments) {
  const auto is_flag = [](const std::string& word) { return word.starts_with("--"); };
  const auto files = std::stable_partition(arguments.begin(), arguments.end(), is_flag);
  Survey survey({arguments.begin(), files});
  for (const std::string& file : std::span(files, arguments.end())) {
    ir::Diagnostics diagnostics;
    const std::vector<ir::Function> functions = frontend::parse(read_file(file), diagnostics);
    if (functions.empty()) survey.fail(file, "no function was read");
    for (const ir::Function& function : functions) {
      const std::string place = functions.size() > 1 ? fmt::format("{}:{}", file, function.name) : file;
      try {
        survey.add(place, function);
      } catch (const std::exception& error) {
        survey.fail(place, error.what());
      }
    }
  }
  return survey.report();
}

}  // namespace
}  // namespace tir2cl

int main(int argc, char** argv) {
  int status = 0;
  tir2cl::parallel_for(1, [&](size_t) { status = tir2cl::run({argv + 1, argv + argc}); });
  return status;
}
