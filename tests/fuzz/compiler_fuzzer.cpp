// Lowering, the optimiser and the printer. A function must be refused at a line, or give valid IR, kernels that can
// be told apart, and a consistent plan. This fuzzer is the cheap one: meaning_fuzzer.cpp also compares values.
#include "codegen/pipeline.h"
#include "ir/verify.h"
#include "tests/fuzz/first_function.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz::compiler(std::string_view bytes) try {
  // Nearly every mutation changes the length, and so tries other options.
  const size_t choice = bytes.size();
  const codegen::Options options{
      .target = {.native_half = choice % 5 == 0, .fp64 = true, .sub_groups = choice % 11 == 0},
      .level = static_cast<int>(choice % 3),
      .keep_launches = choice % 7 == 0,
      .explain = choice % 13 == 0};
  ir::Diagnostics diagnostics;
  const codegen::Context context{options, diagnostics};
  const ir::Function finished = finish(optimize(lower(first_function(bytes), context), context), context);
  must_accept([&] { ir::verify(finished); });
  const runtime::Program program = emit(finished, options).program;
  must_accept([&] {
    validate(program.plan.functions[0]);
    require(runtime::split_kernels(join_kernels(program.kernels)).size() == program.kernels.size(),
            "the kernels split differently");
  });
} catch (const ir::ProgramError& error) {
  require(error.diagnostic.location.line != 0, "this error has no line: " + error.diagnostic.text);
  throw;
}
