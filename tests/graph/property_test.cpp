// Random programs, raised and inlined, must be the formulas that they were. TIR2CL_GRAPH_SEEDS sets how many are tried.

#include <fmt/core.h>

#include <cstdlib>

#include "graph/agreement.h"
#include "graph/plain.h"
#include "graph/print.h"
#include "graph/raise/raise.h"
#include "graph/rewrite/inline.h"
#include "graph/verify.h"
#include "tests/graph/graphs.h"
#include "tests/random/generator.h"
#include "tests/random/small_run.h"

namespace tir2cl::testing {
namespace {

using verify::ExactResult;

uint64_t seed_count() {
  const char* count = std::getenv("TIR2CL_GRAPH_SEEDS");
  return count != nullptr ? std::stoull(count) : 200;
}

bool has_opaque_kernel(const graph::Graph& graph) { return outline(graph).find("opaque: ") != std::string::npos; }

/// Counts the programs that are wholly raised and shown to be the same, so that a test cannot pass by refusing all.
class Tally {
 public:
  /// `meaning` is a function with the meaning that `text` should have.
  void add(const std::string& text, const ir::Function& meaning) {
    std::vector<graph::Graph> graphs{graph::raise(parsed(text))};
    for (const ir::Memory& temporary : graph::temporaries(graphs[0])) {
      if (auto inlined = graph::inline_producer(graphs.back(), temporary)) graphs.push_back(std::move(*inlined));
    }
    bool is_proved = !has_opaque_kernel(graphs[0]);
    for (const graph::Graph& graph : graphs) {
      SCOPED_TRACE(text + graph::to_string(graph));
      graph::verify(graph);
      for (const int64_t size : meaning.sizes.empty() ? std::vector<int64_t>{13} : std::vector<int64_t>{0, 1, 2, 5})
        is_proved &= is_same_formula(graph, meaning, size);
    }
    proved += is_proved ? 1 : 0;
  }

  uint64_t proved = 0;

 private:
  /// The exact test knows neither that `max(x, x)` is `x`, nor what a function gives for a constant that went through
  /// memory. Where it sees a difference, the values decide.
  static bool is_same_formula(const graph::Graph& graph, const ir::Function& meaning, int64_t size) {
    const random::SmallRun expected(meaning, size);
    EXPECT_TRUE(!expected.races_on_a_tensor() || has_opaque_kernel(graph)) << "at size " << size;
    if (expected.outcome.failed() && !expected.only_strays()) return false;
    if (graph::agreement(graph, meaning, {size}, {.threads = 1}).verdict == ExactResult::Same) return true;
    EXPECT_TRUE(random::SmallRun(graph::plain_function(graph), size).has_values_of(expected)) << "at size " << size;
    return false;
  }
};

/// Writes loops and branches whose statements read and write a few small arrays at haphazard places.
class Tangle {
 public:
  /// Each of `arrays` is a format for an access, given its index.
  Tangle(uint64_t seed, std::vector<std::string> arrays, std::vector<std::string> counters)
      : choices_(seed), has_size_(seed % 3 == 0), arrays_(std::move(arrays)), counters_(std::move(counters)) {}

  std::string block(int depth) {
    std::string text;
    for (int count = choices_.between(1, 3); count > 0; --count) text += statement(depth);
    return text;
  }

 private:
  /// A small constant, or in every third program sometimes the symbolic size.
  std::string number(int low, int high) {
    if (!has_size_ || !choices_.one_in(3)) return std::to_string(choices_.between(low, high));
    return choices_.pick<std::string>({"n", "n", "(n + 1)", "((n + 1) // 2)", "(n - 1)", "T.min(n, 3)"});
  }

  std::string index() {
    std::string text = std::to_string(choices_.weighted({6, 2, 1, 1}));
    for (int count = counters_.empty() ? 0 : choices_.weighted({2, 5, 3}); count > 0; --count) {
      const std::string counter = choices_.pick(counters_);
      text += fmt::format(" + {} * {}", counter, choices_.one_in(2) ? number(-1, 4) : "1");
    }
    if (!choices_.one_in(8)) return text;
    const char* op = choices_.pick({"//", "%"});
    return fmt::format("({}) {} {}", text, op,
                       has_size_ && choices_.one_in(3) ? "(n + 1)" : std::to_string(choices_.between(2, 4)));
  }

  std::string element() {
    const std::string array = choices_.pick(arrays_);
    return fmt::format(fmt::runtime(array), index());
  }

  std::string condition() {
    if (choices_.one_in(8)) return fmt::format("A[{}] > 0.0", index());
    if (choices_.one_in(8)) return element() + " > 0.0";
    const char* op = choices_.pick({"<", "<", ">=", "==", "!="});
    const std::string left = index();
    return fmt::format("{} {} {}", left, op, number(0, 5));
  }

  std::string value() {
    std::string input = fmt::format("A[{} + u]", index());
    switch (choices_.weighted({4, 3, 1})) {
      case 0: return input;
      case 1: return fmt::format("{} * {}", element(), input);
      default: return fmt::format("T.if_then_else({}, {}, T.float32(0))", condition(), input);
    }
  }

  /// One store; or copies of it in which `u` counts, as unrolling leaves them.
  std::string stores(const std::string& indent) {
    const int copies = choices_.pick({1, 1, 2, 3, 4});
    counters_.emplace_back("u");
    const std::string target = element();
    const std::string term = value();
    counters_.pop_back();
    const std::string form = choices_.pick<std::string>({"{1}", "{1}", "{0} + {1}", "{0} + {1}", "T.max({0}, {1})"});
    std::string text;
    for (int copy = 0; copy < copies; ++copy) {
      text += fmt::format("{0}if True:\n{0}    u{1}: T.int32 = {2}\n", indent, ++names_,
                          copy + (choices_.one_in(12) ? 1 : 0));
      std::string line = fmt::format("{}    {} = {}\n", indent, target, fmt::format(fmt::runtime(form), target, term));
      for (size_t at = line.find('u'); at != std::string::npos; at = line.find('u', at + 1))
        line.insert(at + 1, std::to_string(names_));
      text += line;
    }
    return text;
  }

  std::string statement(int depth) {
    const std::string indent(4 * depth, ' ');
    const int kind = depth > 3 ? 0 : choices_.weighted({5, 4, 2});
    if (kind == 0) return stores(indent);
    if (kind == 2) {
      std::string text = fmt::format("{}if {}:\n", indent, condition());
      text += block(depth + 1);
      return choices_.one_in(3) ? text + indent + "else:\n" + block(depth + 1) : text;
    }
    const std::string counter = fmt::format("k{}", ++names_);
    const bool is_triangular = !counters_.empty() && choices_.one_in(8);
    const std::string extent = is_triangular ? choices_.pick(counters_) : number(2, 4);
    counters_.push_back(counter);
    const std::string body = block(depth + 1);
    counters_.pop_back();
    return fmt::format("{}for {} in range({}):\n{}", indent, counter, extent, body);
  }

  random::Choices choices_;
  bool has_size_;
  std::vector<std::string> arrays_, counters_;
  int names_ = 0;
};

constexpr const char* kHead =
    "@T.prim_func\ndef main(A: T.Buffer((64,)), B: T.Buffer((3, 8)), C: T.Buffer((3, 16))):\n    n = T.int32()\n";

TEST(RandomGraphs, WellDefinedProgramsKeepTheirFormulas) {
  Tally tally;
  for (uint64_t seed = 0; seed < seed_count() && !HasFailure(); ++seed) {
    random::Choices choices(seed);
    const std::string text = random::generate(choices, fmt::format("seed_{}", seed));
    tally.add(text, parsed(text));
  }
  RecordProperty("proved", static_cast<int>(tally.proved));
  EXPECT_GT(tally.proved, seed_count() / 3);
}

TEST(RandomGraphs, TangledKernelsKeepTheirFormulas) {
  const std::vector<std::vector<std::string>> arrays{
      {"L[{}]"}, {"L[{}]", "S[t, ({}) % 8]", "S[2 - t, ({}) % 8]"}, {"L[{}]", "B[t, {}]"}, {"B[0, t * 8 + {}]"}};
  Tally tally;
  for (uint64_t seed = 0; seed < seed_count() && !HasFailure(); ++seed) {
    const std::string text = std::string(kHead) + R"(    t = T.launch_thread("threadIdx.x", 3)
    L = T.alloc_buffer((8,), scope="local")
    S = T.alloc_buffer((3, 8), scope="shared")
    for i in range(8):
        L[i] = A[t * 8 + i]
        S[t, i] = A[t * 8 + i + 24]
)" + Tangle(seed, arrays[seed % arrays.size()], {"t"}).block(1) +
                             R"(    for i in range(8):
        C[t, i] = L[i]
        C[t, i + 8] = S[2 - t, i]
)";
    tally.add(text, parsed(text));
  }
  RecordProperty("proved", static_cast<int>(tally.proved));
  EXPECT_GT(tally.proved, seed_count() / 5);
}

TEST(RandomGraphs, UnscheduledLoopsRunInOrder) {
  Tally tally;
  for (uint64_t seed = 0; seed < seed_count() && !HasFailure(); ++seed) {
    const std::string body = "        P = T.alloc_buffer((8,))\n        for i in range(8): P[i] = A[i]\n" +
                             Tangle(seed, {"P[{}]", "B[1, {}]", "C[{}, 1]"}, {}).block(2) +
                             "        for i in range(8): C[0, i + 8] = P[i]\n";
    tally.add(kHead + ("    with T.block('root'):\n" + body),
              parsed(kHead + ("    with T.attr(0, 'device_scope', 0):\n" + body)));
  }
  RecordProperty("proved", static_cast<int>(tally.proved));
  EXPECT_GT(tally.proved, seed_count() / 5);
}

}  // namespace
}  // namespace tir2cl::testing
