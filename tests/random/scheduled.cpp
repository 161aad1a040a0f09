// Scheduled TensorIR: thread-bound loops, blocks, and local and shared memory with the shapes of whole tensors.

#include <fmt/core.h>

#include "tests/random/generator.h"

namespace tir2cl::random {
namespace {

using Text = std::string;

Text bind(Script& script, std::string_view tag, int extent) {
  Text name = script.fresh("b");
  script.open(R"(for {} in T.thread_binding({}, thread="{}"):)", name, extent, tag);
  return name;
}

Text declare_whole(Script& script, ir::Type type, int rows, int columns, std::string_view scope) {
  Text name = script.fresh(scope);
  script.line(R"({} = T.alloc_buffer(({}, {}), "{}", scope="{}"))", name, rows, columns, to_string(type), scope);
  return name;
}

}  // namespace

void Generator::scheduled_reduction() {
  const ir::Type type = choices.pick({ir::kFloat32, ir::kInt32, ir::kFloat16});
  const int rows = choices.between(1, 20);
  const int length = choices.between(1, 40);
  const int threads = choices.pick({1, 4, 6, 16});
  const bool splits_sum = choices.one_in(2);
  const Tensor output = script.add_parameter({.type = type, .size = rows});
  const auto tiles = [&](int count) { return (count + threads - 1) / threads; };
  script.open(R"(for bx in T.thread_binding({}, thread="blockIdx.x"):)", splits_sum ? rows : tiles(rows));
  script.open(R"(for tx in T.thread_binding({}, thread="threadIdx.x"):)", threads);
  script.open("for k in range({}):", splits_sum ? tiles(length) : length);
  script.open(R"(with T.block("sum"):)");
  const Text split = fmt::format("{} * {} + tx", splits_sum ? "k" : "bx", threads);
  script.line("row = T.axis.spatial({}, {})", rows, splits_sum ? "bx" : split);
  script.line("term = T.axis.reduce({}, {})", length, splits_sum ? split : "k");
  script.line("T.where({} < {})", split, splits_sum ? length : rows);
  const size_t depth = script.depth();
  script.open("with T.init():");
  script.line("{}[row] = {}", output.name, literal(type, 0));
  script.return_to(depth);
  expressions.visible = {.counters = {"row", "term"}};
  script.line("{0}[row] = {0}[row] + {1}", output.name, expressions.value(type, Precision::Rounded, 2));
}

void Generator::scheduled_windows() {
  const ir::Type type = choices.pick({ir::kInt32, ir::kFloat32});
  const int rows = choices.between(1, 3);
  const int threads = choices.pick({1, 3, 8});
  const int steps = choices.between(1, 6);
  const int window = choices.between(1, 4);
  const int passes = choices.between(1, 2);
  const int outputs = steps * threads - choices.between(0, threads - 1);
  const int length = outputs + window - 1;
  const int span = threads + window - 1;
  const Tensor input = script.add_parameter({.type = type, .size = rows * length});
  const Tensor output = script.add_parameter({.type = type, .size = passes * rows * outputs});
  const bool is_shared = !choices.one_in(3);
  const Text tile = declare_whole(script, type, rows, length, is_shared ? "shared" : "local");
  const Text sums = declare_whole(script, type, rows, outputs, "local");

  const Text row = bind(script, "blockIdx.x", rows);
  const Text item = bind(script, "threadIdx.x", threads);
  const Text pass = script.open_loop("range", passes);
  const Text step = script.open_loop(choices.pick({"range", "T.unroll"}), steps);
  const size_t depth = script.depth();
  Text offset = script.open_loop("range", is_shared ? (span + threads - 1) / threads : span);
  if (is_shared) offset = fmt::format("({} * {} + {})", offset, threads, bind(script, "threadIdx.x", threads));
  const Text element = fmt::format("{} * {} + {}", step, threads, offset);
  // A fetch may leave out what an earlier step or an earlier pass has brought.
  const Text is_new = choices.pick<Text>({"True", fmt::format("{} == 0 or {} >= {}", step, offset, window - 1),
                                          pass + " == 0", pass + " == 0 or " + step + " != 1"});
  script.open(R"(with T.block("fetch"):)");
  script.line("T.where({} < {} and {} < {} and ({}))", offset, span, element, length, is_new);
  script.line("{0}[{1}, {2}] = {3}[{1} * {4} + {2}]", tile, row, element, input.name, length);
  script.return_to(depth);

  const Text position = fmt::format("{} * {} + {}", step, threads, item);
  script.open("if {} < {}:", position, outputs);
  const size_t guarded = script.depth();
  const Text tap = script.open_loop("range", window);
  // The sums start anew in each pass, or run on through them.
  const Text term = choices.one_in(2) ? tap : fmt::format("{} * {} + {}", pass, window, tap);
  script.open(R"(with T.block("sum"):)");
  script.line("k = T.axis.reduce({}, {})", passes * window, term);
  const size_t block = script.depth();
  script.open("with T.init():");
  script.line("{}[{}, {}] = {}", sums, row, position, literal(type, 1));
  script.return_to(block);
  script.line("{0}[{1}, {2}] = {0}[{1}, {2}] + {3}[{1}, {2} + {4}]", sums, row, position, tile, tap);
  script.return_to(guarded);
  script.line("{0}[({1} * {2} + {3}) * {4} + {5}] = {6}[{3}, {5}]", output.name, pass, rows, row, outputs, position,
              sums);
}

void Generator::scheduled_recurrence() {
  const ir::Type type = choices.pick({ir::kInt32, ir::kFloat32});
  const int threads = choices.pick({1, 5, 16});
  const int groups = choices.between(1, 2);
  const int steps = choices.between(1, 9);
  const int lag = choices.between(1, 3);
  const bool is_shared = choices.one_in(2);
  const Tensor output = script.add_parameter({.type = type, .size = steps * groups * threads});
  const Text state = declare_whole(script, type, steps + lag, groups * threads, is_shared ? "shared" : "local");

  const Text group = bind(script, "blockIdx.x", groups);
  const Text item = bind(script, "threadIdx.x", threads);
  const Text own = fmt::format("{} * {} + {}", group, threads, item);
  const bool starts_inside = choices.one_in(2);
  Text step;
  if (starts_inside) step = script.open_loop("range", steps);
  const size_t depth = script.depth();
  if (starts_inside) script.open("if {} == 0:", step);
  const Text first = script.open_loop("range", lag);
  script.line("{}[{}, {}] = T.Cast(\"{}\", {} + {})", state, first, own, to_string(type), first, item);
  script.return_to(depth);
  if (!starts_inside) step = script.open_loop("range", steps);

  // Through shared memory the earlier value may be a neighbour's.
  const int shift = is_shared ? choices.between(0, 2) : 0;
  expressions.visible = {.counters = {group, item, step}};
  const Text next = fmt::format("{}[{} + {}, {}]", state, step, lag, own);
  script.line("{} = {}[{}, {} * {} + ({} + {}) % {}] + {}", next, state, step, group, threads, item, shift, threads,
              expressions.value(type, Precision::Rounded, 1));
  const size_t loop_depth = script.depth();
  if (choices.one_in(2)) {
    script.open("if {} == {} and {} == {}:", own, choices.between(0, groups * threads - 1), step,
                choices.between(0, steps - 1));
    script.line("{} = {}", next, literal(type, 7));
    script.return_to(loop_depth);
  }
  script.line("{}[{} * {} + {}] = {}", output.name, step, groups * threads, own, next);
}

}  // namespace tir2cl::random
