#include "tests/codegen/compiling.h"

#include <cstdlib>

#include "codegen/pipeline.h"
#include "ir/print/printer.h"
#include "runtime/function.h"
#include "support/file.h"
#include "verify/comparison/interpret.h"
#include "verify/comparison/reference.h"

namespace tir2cl::testing {

namespace {

codegen::Options verifying(codegen::Options options) {
  options.verifies_passes = true;
  return options;
}

}  // namespace

driver::Source function_of(const std::string& signature, const std::string& body) {
  return {"test.tir", "@T.prim_func\ndef main(" + signature + "):" + body + "\n"};
}

driver::Source function_of(const std::string& body) {
  return function_of(R"(A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "float32"))", body);
}

driver::Source sample(const std::string& name) { return driver::read_source("samples/" + name + ".tir"); }

driver::Compiled compiled(const driver::Source& source, const codegen::Options& options) {
  return driver::compile(source, {verifying(options)});
}

std::string opencl(const driver::Source& source, const codegen::Options& options) {
  return runtime::join_kernels(compiled(source, options).program.kernels);
}

std::string messages(const driver::Source& source, const codegen::Options& options) {
  ir::Diagnostics diagnostics;
  try {
    diagnostics = compiled(source, options).diagnostics;
  } catch (const driver::CompileError& error) {
    diagnostics = error.diagnostics;
  }
  std::string text;
  for (const ir::Diagnostic& each : diagnostics) {
    text += std::to_string(each.location.line) + (each.severity == ir::Diagnostic::Error ? ": error: " : ": ") +
            each.text + "\n";
  }
  return text;
}

void expect_golden(const std::string& text, const std::string& path) {
  if (std::getenv("TIR2CL_RENEW_GOLDEN") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
    replace_files({{path, text}});
  } else {
    EXPECT_EQ(text, read_file(path)) << "if this is meant, build the target `renew-golden`";
  }
}

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

::testing::AssertionResult implements(const ir::Function& implementation, const ir::Function& meaning,
                                      const codegen::Options& options, std::string (*edit)(const std::string&)) {
  static const auto device = runtime::open_device();
  const verify::Reference reference(meaning);
  runtime::Program program = driver::compile({}, {implementation}, {verifying(options)}).program;
  for (auto& kernel : program.kernels) kernel.source = edit != nullptr ? edit(kernel.source) : kernel.source;
  // With only the barriers that were inserted, the sanitiser sees a race that this device's timing would hide.
  ir::Diagnostics ignored;
  const ir::Function last = driver::advance_to("final", implementation, {options, ignored});
  const verify::Reference sanitised(last);
  for (const auto& finding : sanitised.outcome().findings) {
    // It also sees results that depend on unwritten memory, which a device may happen to hold at zero.
    const bool is_garbage = finding.kind == finding.ReadUnwritten &&
                            finding.diagnostic.severity == ir::Diagnostic::Error && !reference.outcome().failed();
    if (finding.kind == finding.Race || finding.kind == finding.DivergentBarrier || is_garbage)
      return ::testing::AssertionFailure() << finding.diagnostic.text << " in\n" << to_string(last);
  }
  runtime::Function function(device, program, {}, {.filler = 0xFF, .padding = 4096});
  for (const verify::Trial& trial : reference.trials()) {
    for (const auto& comparison : reference.compare(trial, function.run(trial.arguments))) {
      if (verify::all_passed({comparison})) continue;
      return ::testing::AssertionFailure()
             << comparison.name << comparison.index << " is wrong at level " << options.level << " in\n"
             << runtime::join_kernels(program.kernels);
    }
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult gives(const driver::Source& source, const std::vector<double>& expected) {
  const ir::Function function = compiled(source).functions[0];
  runtime::Arguments arguments = complete_arguments(verify::signature_of(function));
  for (runtime::Tensor& tensor : arguments.tensors) {
    for (size_t i = 0; i < tensor.size(); ++i)
      tensor.set(i, runtime::Scalar::from_double(tensor.dtype, static_cast<double>(i)));
  }
  const auto outcome = verify::interpret(function, arguments, std::vector<bool>(arguments.tensors.size()), {});
  if (outcome.failed()) return ::testing::AssertionFailure() << outcome.findings[0].diagnostic.text;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double actual = arguments.tensors.back().get(i).to_double();
    if (actual != expected[i])
      return ::testing::AssertionFailure() << "element " << i << " is " << actual << ", not " << expected[i];
  }
  return is_right(source);
}

::testing::AssertionResult is_right(const driver::Source& source) {
  const ir::Function function = compiled(source).functions[0];
  for (const int level : {0, 1, 2}) {
    if (auto result = implements(function, function, {.level = level}); !result) return result;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace tir2cl::testing
