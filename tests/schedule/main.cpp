// random_schedules FIRST_SEED COUNT [DEVICE]
//
// Gives random graphs random schedules. The compiled function must give, in the interpreter and with nothing for the
// sanitiser to report, exactly what the graph's plain kernels give. With DEVICE, which may be empty, it also runs
// there.

#include <fmt/core.h>

#include <atomic>
#include <mutex>

#include "codegen/pipeline.h"
#include "graph/plain.h"
#include "graph/print.h"
#include "graph/verify.h"
#include "graph/walk.h"
#include "ir/print/printer.h"
#include "ir/verify.h"
#include "schedule/planner.h"
#include "support/parallel.h"
#include "tests/schedule/random_graphs.h"
#include "tune/records.h"
#include "tune/testbed.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::testing {
namespace {

/// Says what is wrong, or nothing. `log` gets the graph and its schedules.
std::string try_seed(uint64_t seed, const std::shared_ptr<runtime::Device>& device, std::string& log) {
  schedule::Random random(seed);
  const graph::Graph graph = random_graph(random);
  log = to_string(graph);
  graph::verify(graph);
  const codegen::Options options{.target = device ? codegen::target_of(device->info()) : codegen::adreno(),
                                 .verifies_passes = true};
  const ir::Function plain = graph::plain_function(graph);
  const ir::Function scheduled = graph::to_function(graph, [&](const graph::Stage& stage) -> ir::Block {
    const auto problem = schedule::Problem::of(stage, schedule::typical_sizes(plain), options.target).value();
    const schedule::Schedule chosen = random_schedule(problem, random);
    log += describe(problem.workload(), chosen) + "\n";
    return {problem.lower(chosen)};
  });
  ir::verify(scheduled);
  // Half of the functions go through their text, as a winner does.
  ir::Function tidied = schedule::tidy(scheduled, options.target);
  if (seed % 2 == 0) tidied = tune::tuned_function(to_string(tidied), plain);
  ir::Diagnostics ignored;
  const ir::Function compiled = codegen::advance_to("final", tidied, {options, ignored});

  verify::InputOptions given{.seed = seed};
  for (const ir::Var& size : plain.sizes)
    given.sizes[size->name] =
        runtime::Scalar::from_integer(runtime::DType::Int64, static_cast<int64_t>(1 + random() % 40));
  verify::InputMaker inputs(verify::signature_of(plain), given);
  for (size_t i = 0; i < plain.parameters.size(); ++i) {
    inputs.treat_as_input(i);
    inputs.set_integers(i, {-3, 3});
  }
  const runtime::Arguments arguments = inputs.make(verify::FloatInputs::SmallIntegers);
  runtime::Arguments expected = arguments;
  verify::interpret(plain, expected, inputs.is_blank());
  const auto agrees = [&](const verify::Tensors& actual) {
    return all_passed(verify::compare_params(inputs.signature(), expected.tensors, actual,
                                             verify::FloatInputs::SmallIntegers, {}, {.rtol = 1e-6, .atol = 0}));
  };
  for (const ir::Function* function : {static_cast<const ir::Function*>(&tidied), &compiled}) {
    runtime::Arguments actual = arguments;
    for (const auto& finding : verify::interpret(*function, actual, inputs.is_blank()).findings) {
      // The compiler sends a padded read of a texture to its border.
      if (function == &tidied || finding.diagnostic.severity == ir::Diagnostic::Error) return finding.diagnostic.text;
    }
    if (!agrees(actual.tensors))
      return function == &tidied ? "the schedule gives other values" : "the compiled IR gives other values";
  }
  if (!device) return "";
  runtime::Function kernels(device, tune::Toolchain{options.target}.generate(tidied), {}, {.cache = false});
  return agrees(kernels.run(arguments)) ? "" : "the device gives other values";
}

int run(const std::vector<std::string>& words) {
  const uint64_t first = std::stoull(words.at(1));
  const size_t count = std::stoull(words.at(2));
  std::atomic<size_t> failed = 0;
  parallel_for(count, [&](size_t i) {
    thread_local const auto device =
        words.size() > 3 ? runtime::open_device({.name = words[3], .isolated = true, .runner = TIR2CL_RUNNER})
                         : nullptr;
    std::string log;
    std::string fault;
    try {
      fault = try_seed(first + i, device, log);
    } catch (const std::exception& error) {
      fault = error.what();
    }
    if (fault.empty()) return;
    ++failed;
    fmt::print("seed {}: {}\n{}\n", first + i, fault, log);
  });
  fmt::print("{} of {} agree\n", count - failed, count);
  return failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tir2cl::testing

int main(int count, char** words) {
  try {
    return tir2cl::testing::run({words, words + count});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\nusage: random_schedules FIRST_SEED COUNT [DEVICE]\n", error.what());
    return 2;
  }
}
