// Lowering, the optimiser and the printer. The mutator keeps TIR well-formed, so that most inputs reach them.
#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "codegen/pipeline.h"
#include "frontend/frontend.h"
#include "ir/verify.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/random/generator.h"

namespace {

using Words = std::vector<std::string_view>;
using Random = std::minstd_rand;

/// Any word of a family can stand for another without breaking the syntax.
const std::vector<Words> kFamilies{
    {" + ", " - ", " * ", " // ", " % "},
    {" < ", " <= ", " > ", " >= ", " == ", " != "},
    {" and ", " or "},
    {"T.min(", "T.max(", "T.truncmod(", "T.shift_left(", "T.shift_right(", "T.bitwise_and("},
    {"T.Select(", "T.if_then_else("},
    {" range(", " T.unroll(", " T.vectorized("},
    {"\"local\"", "\"shared\"", "\"global\""},
    {"\"threadIdx.x\"", "\"threadIdx.y\"", "\"blockIdx.x\"", "\"blockIdx.z\"", "\"vthread\""},
    {"float32", "float16", "int32", "int64"},
};
const Words kNumbers{"0", "1", "2", "3", "4", "7", "8", "16", "33", "256", "4096", "65536", "1000000000", "2147483647"};

void swap_word(std::string& text, size_t from, Random& random) {
  const Words& family = kFamilies[random() % kFamilies.size()];
  const std::string_view word = family[random() % family.size()];
  if (const size_t at = text.find(word, from); at != std::string::npos)
    text.replace(at, word.size(), family[random() % family.size()]);
}

void swap_number(std::string& text, size_t from, Random& random) {
  for (size_t at = text.find_first_of("0123456789", from + 1); at != std::string::npos;
       at = text.find_first_of("0123456789", at + 1)) {
    if (std::strchr(" ([:", text[at - 1]) == nullptr) continue;
    text.replace(at, text.find_first_not_of("0123456789", at) - at, kNumbers[random() % kNumbers.size()]);
    return;
  }
}

/// Drops a statement, repeats it, or puts it in a loop or after a barrier.
void change_line(std::string& text, size_t from, Random& random) {
  const size_t start = text.find("\n    ", from);
  const size_t end = start == std::string::npos ? start : text.find('\n', start + 1);
  if (end == std::string::npos || text[end - 1] == ':') return;
  const std::string line = text.substr(start, end - start);
  const std::string indent = line.substr(0, line.find_first_not_of("\n "));
  const std::string forms[] = {"", line + line, indent + "for again in T.unroll(2):\n " + line.substr(1),
                               indent + "T.tvm_storage_sync(\"shared\")" + line};
  text.replace(start, line.size(), forms[random() % std::size(forms)]);
}

void compile(const tir2cl::ir::Function& parsed, size_t choice) {
  using namespace tir2cl;
  const codegen::Options options{.target = {.native_half = choice % 5 == 0, .fp64 = true},
                                 .level = static_cast<int>(choice % 3),
                                 .keep_launches = choice % 7 == 0,
                                 .explain = true};
  ir::Diagnostics diagnostics;
  const ir::Function finished = codegen::advance_to("final", parsed, {options, diagnostics});
  const runtime::Program program = codegen::emit(finished, options).program;
  try {
    ir::verify(finished);
    require(runtime::split_kernels(join_kernels(program.kernels)).size() == program.kernels.size());
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Random random(seed);
  std::string text(data, data + size);
  if (size < 64 || random() % 20 == 0) {
    tir2cl::random::Choices choices(seed);
    text = generate(choices, "main");
  } else {
    std::array{swap_word, swap_word, swap_number, swap_number, change_line}[random() % 5](text, random() % size,
                                                                                          random);
  }
  if (text.size() > max_size) return size;
  std::ranges::copy(text, data);
  return text.size();
}

void tir2cl::fuzz(std::string_view bytes) {
  ir::Diagnostics diagnostics;
  for (const ir::Function& function : frontend::parse(bytes, diagnostics)) compile(function, bytes.size());
}
